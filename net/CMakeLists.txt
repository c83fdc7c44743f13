cuboid_library(net
  SOURCES endpoint.cc remote_worker.cc rpc.cc worker_link.cc worker_service.cc
  PUBLIC cuboid_proto
  PRIVATE absl::log_initialize absl::log_globals
  PRECOMPILE grpc)
