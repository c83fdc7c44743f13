# Precompiled library headers, which cut the time to compile or lint a file by about half.
#
# They are kept in the cache and not in the build folder, because one holds its own path: with a
# copy in each checkout, ccache would share nothing between checkouts.

set(CUBOID_PRECOMPILED_FOLDER "" CACHE PATH "Where Clang's precompiled headers go; empty for none")

set(precompiled_standard
  algorithm array chrono cmath filesystem format functional future list map memory memory_resource
  mutex optional ranges set span string thread variant vector)
set(precompiled_grpc ${precompiled_standard}
  google/protobuf/generated_message_reflection.h google/protobuf/map_field.h
  google/protobuf/message.h grpcpp/grpcpp.h grpcpp/impl/proto_utils.h)
set(precompiled_gtest ${precompiled_standard} gmock/gmock.h gtest/gtest.h)

# cuboid_precompile(<target> standard|grpc|gtest), after the target's options are all set.
function(cuboid_precompile target set)
  if(NOT CUBOID_PRECOMPILED_FOLDER)
    return()
  endif()
  get_directory_property(definitions COMPILE_DEFINITIONS)
  list(TRANSFORM definitions PREPEND -D)
  get_target_property(options ${target} COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^-W")
  separate_arguments(release_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS_RELEASE}")
  set(flags -std=c++${CMAKE_CXX_STANDARD} ${release_flags} ${definitions} ${options})

  set(headers ${precompiled_${set}})
  list(TRANSFORM headers REPLACE ".+" "#include <\\0>\n")
  if(CUBOID_SANITIZERS)
    file(READ ${CUBOID_ROOT}/cmake/uninstrumented_abseil.h first)
  endif()
  string(JOIN "" text "${first}" ${headers})
  string(MD5 name "${CMAKE_CXX_COMPILER} ${flags} ${text}")
  set(stem ${CUBOID_PRECOMPILED_FOLDER}/${set}-${name})

  file(LOCK ${CUBOID_PRECOMPILED_FOLDER} DIRECTORY GUARD FUNCTION)
  if(NOT EXISTS ${stem}.pch)
    file(WRITE ${stem}.h "#pragma clang system_header\n${text}")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CXX_COMPILER} ${flags} -w
      -fpch-instantiate-templates -c -xc++-header ${stem}.h -o ${stem}.pch)
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${stem}.pch)
  target_compile_options(${target} PRIVATE "SHELL:-include-pch \"${stem}.pch\"")
endfunction()
