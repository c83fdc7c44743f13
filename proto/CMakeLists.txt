find_package(absl CONFIG REQUIRED GLOBAL)
find_package(Protobuf CONFIG REQUIRED GLOBAL)
find_package(gRPC CONFIG REQUIRED GLOBAL)

# Generated code is a library of its own, out of reach of our warnings. Files are named from ROOT.
function(cuboid_messages name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" ROOT "SERVICES;SCHEMAS")
  list(TRANSFORM arg_SERVICES PREPEND ${arg_ROOT}/)
  list(TRANSFORM arg_SCHEMAS PREPEND ${arg_ROOT}/)
  set(generated_dir ${CMAKE_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated_dir})
  add_library(${name} STATIC)
  target_include_directories(${name} SYSTEM PUBLIC ${generated_dir})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf gRPC::grpc++)
  cuboid_precompile(${name} grpc)
  protobuf_generate(TARGET ${name} PROTOS ${arg_SERVICES} ${arg_SCHEMAS}
    IMPORT_DIRS ${arg_ROOT} PROTOC_OUT_DIR ${generated_dir})
  protobuf_generate(TARGET ${name} PROTOS ${arg_SERVICES}
    IMPORT_DIRS ${arg_ROOT} PROTOC_OUT_DIR ${generated_dir}
    LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
    PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
endfunction()

cuboid_messages(cuboid_messages ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  SERVICES cuboid/v1/cuboid.proto cuboid/internal/cluster.proto
  SCHEMAS cuboid/internal/import.proto cuboid/internal/objects.proto cuboid/internal/tasks.proto)

cuboid_library(proto
  SOURCES convert.cc convert_import.cc packed_cells.cc records.cc
  PUBLIC cuboid_core cuboid_messages
  PRECOMPILE grpc)
