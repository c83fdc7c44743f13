cmake_minimum_required(VERSION 4.0)
project(Cuboid VERSION 0.2.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the unit tests and the fuzzers" ON)

include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)
enable_testing()

foreach(folder core proto net parser optimizer storage formats relational cpu gpu worker server client app)
  add_subdirectory(${folder})
  if(BUILD_TESTING AND EXISTS ${PROJECT_SOURCE_DIR}/tests/unit/${folder}/CMakeLists.txt)
    add_subdirectory(tests/unit/${folder})
  endif()
endforeach()
if(BUILD_TESTING)
  add_subdirectory(tests/fuzz)
endif()

include(cmake/Install.cmake)
