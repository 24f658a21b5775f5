# Installs the same files as `pip install`, but not the Python libraries that pyproject.toml lists.
cmake_minimum_required(VERSION 3.19)
project(gr-rogue NONE)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Debian's Python would add "local" to whatever prefix it is given, so the folder is looked for on
# the interpreter's own path first.
execute_process(
    COMMAND "${Python3_EXECUTABLE}" -c [[
import os, site, sys, sysconfig
prefix = os.path.abspath(sys.argv[1])
known = [path for path in site.getsitepackages() if path.startswith(os.path.join(prefix, "lib", ""))]
plain = sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})
print(os.path.relpath(known[0] if known else plain, prefix), end="")
]] "${CMAKE_INSTALL_PREFIX}"
    OUTPUT_VARIABLE default_python_dir
    COMMAND_ERROR_IS_FATAL ANY)
set(GR_PYTHON_DIR "${default_python_dir}" CACHE STRING "Where Python packages go, under the prefix")

install(DIRECTORY python/gr_rogue DESTINATION "${GR_PYTHON_DIR}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)

# As pip does, tie each command to the Python that it was installed for.
file(GLOB apps CONFIGURE_DEPENDS LIST_DIRECTORIES false apps/*)
foreach(app IN LISTS apps)
    get_filename_component(name "${app}" NAME)
    file(READ "${app}" script)
    string(REPLACE "#!/usr/bin/env python3" "#!${Python3_EXECUTABLE}" script "${script}")
    file(WRITE "${CMAKE_BINARY_DIR}/apps/${name}" "${script}")
    install(PROGRAMS "${CMAKE_BINARY_DIR}/apps/${name}" DESTINATION bin)
endforeach()
