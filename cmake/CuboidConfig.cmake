# find_package(Cuboid) gives the shared library Cuboid::client.

# A process has one libstdc++, and Cuboid's libraries need the one that came with them or a newer.
# If the compiler's own is older, programs link against Cuboid's, and so also find it when they run.
function(_cuboid_link_newer_libstdcxx lib)
  # Where tools/runtime.py puts it, or conda.
  set(ours "${lib}/cuboid/gcc/libstdc++.so.6")
  if(NOT EXISTS "${ours}")
    set(ours "${lib}/libstdc++.so.6")
  endif()
  if(NOT EXISTS "${ours}")
    return()
  endif()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so
    OUTPUT_VARIABLE theirs OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  foreach(library ours theirs)
    get_filename_component(file "${${library}}" REALPATH)
    string(REGEX MATCH "6[.0-9]*$" ${library}_version "${file}")
  endforeach()
  if("${theirs_version}" VERSION_LESS "${ours_version}")
    set_property(TARGET Cuboid::client APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${ours}")
  endif()
endfunction()

if(NOT TARGET Cuboid::client)
  include("${CMAKE_CURRENT_LIST_DIR}/CuboidTargets.cmake")
  get_filename_component(_cuboid_lib "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
  _cuboid_link_newer_libstdcxx("${_cuboid_lib}")
  unset(_cuboid_lib)
endif()
