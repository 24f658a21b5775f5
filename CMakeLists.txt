# Installs the same files as `pip install`, but not the Python libraries that pyproject.toml lists.
cmake_minimum_required(VERSION 3.19)
project(gr-rogue NONE)

if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL Linux)
    message(FATAL_ERROR "gr-rogue runs only on 64-bit Linux, and this is ${CMAKE_HOST_SYSTEM_NAME}")
endif()

function(has_gnuradio python result)
    execute_process(COMMAND "${python}" -c "from gnuradio import gr" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    string(COMPARE EQUAL "${failed}" 0 found)
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# The python3 that comes first on PATH is often not the one that has GNU Radio.
if(NOT Python3_EXECUTABLE)
    string(REPLACE ":" ";" folders "$ENV{PATH}:/usr/bin")
    foreach(folder IN LISTS folders)
        has_gnuradio("${folder}/python3" found)
        if(found)
            set(Python3_EXECUTABLE "${folder}/python3" CACHE FILEPATH "The Python that gr-rogue runs on")
            break()
        endif()
    endforeach()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

has_gnuradio("${Python3_EXECUTABLE}" found)
if(NOT found)
    message(WARNING "${Python3_EXECUTABLE} has no GNU Radio, which the blocks and USB radios need. Run `sudo apt "
        "install gnuradio gr-osmosdr` and configure a new build folder, or give -DPython3_EXECUTABLE=PYTHON.")
endif()
execute_process(
    COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/python/gr_rogue/requirements.py"
    ERROR_VARIABLE fault ERROR_STRIP_TRAILING_WHITESPACE)
# A leading space keeps CMake from breaking the line, so that its command can be copied.
if(fault MATCHES "only on 64-bit Linux")
    message(FATAL_ERROR " gr-rogue: ${fault}")
elseif(fault)
    message(WARNING " ${fault}")
endif()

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

# As pip does, tie each command to the Python that it was installed for. The prefix may not be on its path.
set(find_package "sys.path.append(os.path.join(os.path.dirname(sys.path[0]), r'${GR_PYTHON_DIR}'))")
file(GLOB apps CONFIGURE_DEPENDS LIST_DIRECTORIES false apps/*)
foreach(app IN LISTS apps)
    get_filename_component(name "${app}" NAME)
    file(READ "${app}" script)
    string(REPLACE "#!/usr/bin/env python3" "#!${Python3_EXECUTABLE}" script "${script}")
    string(REPLACE "\nimport sys\n" "\nimport os, sys\n\n${find_package}\n" script "${script}")
    file(WRITE "${CMAKE_BINARY_DIR}/apps/${name}" "${script}")
    install(PROGRAMS "${CMAKE_BINARY_DIR}/apps/${name}" DESTINATION bin)
endforeach()

enable_testing()
file(STRINGS pyproject.toml test_libraries REGEX "^dev = ")
string(REGEX REPLACE "dev = |[][,]" "" test_libraries "${test_libraries}")
execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import hypothesis, pytest" RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
    message(STATUS "`make test` also needs: ${Python3_EXECUTABLE} -m pip install ${test_libraries}")
endif()
add_test(NAME pytest COMMAND "${Python3_EXECUTABLE}" -m pytest --quiet WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(pytest PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/python;GRC_BLOCKS_PATH=${PROJECT_SOURCE_DIR}/grc")
# Otherwise `make test` would say that it failed, and not why.
set(CMAKE_CTEST_ARGUMENTS --output-on-failure)

add_custom_target(uninstall COMMAND "${CMAKE_COMMAND}" -P "${PROJECT_SOURCE_DIR}/cmake/uninstall.cmake")
