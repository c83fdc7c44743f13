# How every folder's library and every test program is built.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH CUBOID_ROOT)

# Abseil is prebuilt with NDEBUG, and the layout of its classes depends on it.
add_compile_definitions(NDEBUG)
# It is built by GCC too, which mangles the names of some templates as Clang did up to version 17.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-fclang-abi-compat=17)
endif()
# The C++ client is a shared library made of the same objects as the program.
add_compile_options(-fPIC)
add_link_options(LINKER:--as-needed)

find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake)

function(cuboid_enable_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wnon-virtual-dtor -Wno-missing-field-initializers -Werror)
endfunction()

# Compiles the sources of each subfolder as one file, which halves the time of a build: their
# headers are read, and their templates optimized, once. So private names must differ within one.
function(cuboid_unity target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH subfolder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "all${subfolder}")
  endforeach()
endfunction()

# cuboid_library(<folder> SOURCES <file>... [PUBLIC <library>...] [PRIVATE <library>...]
#                [OPTIONS <flag>...] [PRECOMPILE <set>])
# makes the static library cuboid_<folder>.
function(cuboid_library folder)
  set(arg_lists SOURCES PUBLIC PRIVATE OPTIONS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PRECOMPILE "${arg_lists}")
  add_library(cuboid_${folder} STATIC ${arg_SOURCES})
  target_include_directories(cuboid_${folder} PUBLIC ${CUBOID_ROOT})
  target_link_libraries(cuboid_${folder} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  cuboid_enable_warnings(cuboid_${folder})
  target_compile_options(cuboid_${folder} PRIVATE ${arg_OPTIONS})
  if(NOT arg_PRECOMPILE)
    set(arg_PRECOMPILE standard)
  endif()
  cuboid_precompile(cuboid_${folder} ${arg_PRECOMPILE})
  cuboid_unity(cuboid_${folder})
endfunction()

# cuboid_embed(<source> <header> <file>...)
# makes a header for the source that holds add("<stem>", "<text>"); for each of the files.
function(cuboid_embed source header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(calls "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path STEM name)
    file(READ ${path} text)
    string(APPEND calls "add(\"${name}\", R\"text(${text})text\");\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${header} CONTENT "@calls@" @ONLY)
  set_source_files_properties(${source}
    PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# cuboid_test(<folder> SOURCES <file>... [LIBRARIES <library>...])
# makes the GoogleTest program <folder>_test for the library cuboid_<folder>.
function(cuboid_test folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  find_package(GTest CONFIG REQUIRED)
  add_executable(${folder}_test ${arg_SOURCES})
  target_link_libraries(${folder}_test PRIVATE cuboid_${folder} GTest::gmock_main ${arg_LIBRARIES})
  set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  cuboid_enable_warnings(${folder}_test)
  # Tests are quick to run and slow to optimize. Their reference loops round as the kernels do.
  target_compile_options(${folder}_test PRIVATE -O1 -ffp-contract=off)
  cuboid_precompile(${folder}_test gtest)
  add_test(NAME ${folder} COMMAND ${folder}_test)
endfunction()
