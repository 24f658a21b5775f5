# Removes what the last install put in place. It runs in the build folder.
cmake_minimum_required(VERSION 3.19)
if(NOT EXISTS install_manifest.txt)
    message(FATAL_ERROR "Nothing has been installed from this build folder")
endif()

file(STRINGS install_manifest.txt installed ENCODING UTF-8)
foreach(path IN LISTS installed)
    message(STATUS "Uninstalling: $ENV{DESTDIR}${path}")
    # Python and Numba leave their caches in the package's folder, so it goes as a whole.
    string(REGEX REPLACE "/gr_rogue/__init__\\.py$" "/gr_rogue" path "$ENV{DESTDIR}${path}")
    file(REMOVE_RECURSE "${path}")
    if(EXISTS "${path}")
        message(FATAL_ERROR "Cannot remove ${path}: use sudo, if the install did")
    endif()
endforeach()
