cmake_minimum_required(VERSION 3.29)
project(Cuboid VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)
enable_testing()

foreach(folder core proto net parser optimizer storage formats cpu gpu worker server client app)
  add_subdirectory(${folder})
  if(EXISTS ${PROJECT_SOURCE_DIR}/tests/unit/${folder}/CMakeLists.txt)
    add_subdirectory(tests/unit/${folder})
  endif()
endforeach()
add_subdirectory(tests/fuzz)
