find_package(absl CONFIG REQUIRED GLOBAL)
find_package(Protobuf CONFIG REQUIRED GLOBAL)
find_package(gRPC CONFIG REQUIRED GLOBAL)

set(services cuboid/v1/cuboid.proto cuboid/internal/cluster.proto)
set(schemas ${services} cuboid/internal/import.proto cuboid/internal/objects.proto
  cuboid/internal/tasks.proto)
set(generated_dir ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})

# Generated code is a library of its own, out of reach of our warnings.
add_library(cuboid_messages STATIC)
target_include_directories(cuboid_messages SYSTEM PUBLIC ${generated_dir})
target_link_libraries(cuboid_messages PUBLIC protobuf::libprotobuf gRPC::grpc++)
cuboid_precompile(cuboid_messages grpc)
protobuf_generate(TARGET cuboid_messages PROTOS ${schemas}
  IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR} PROTOC_OUT_DIR ${generated_dir})
protobuf_generate(TARGET cuboid_messages PROTOS ${services}
  IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR} PROTOC_OUT_DIR ${generated_dir}
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")

cuboid_library(proto
  SOURCES convert.cc convert_import.cc packed_cells.cc records.cc
  PUBLIC cuboid_core cuboid_messages
  PRECOMPILE grpc)
