find_package(OpenSSL REQUIRED)

cuboid_library(net
  SOURCES address.cc channel.cc credentials.cc endpoint.cc leader.cc remote_worker.cc rpc.cc
          worker_link.cc worker_service.cc
  PUBLIC cuboid_proto
  PRIVATE absl::log_initialize absl::log_globals gRPC::grpc++_reflection OpenSSL::Crypto
  PRECOMPILE grpc)
