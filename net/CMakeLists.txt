find_package(OpenSSL REQUIRED)

cuboid_library(net
  SOURCES address.cc channel.cc credentials.cc endpoint.cc hang_up.cc leader.cc owner_check.cc
          release.cc remote_worker.cc rpc.cc worker_link.cc worker_service.cc
  PUBLIC cuboid_proto
  PRIVATE absl::log_initialize absl::log_globals gRPC::grpc++_reflection OpenSSL::Crypto
  PRECOMPILE grpc)

# The protocol is named by a hash, which nobody can forget to change: of the messages, and of the
# headers in which the enums that they carry are numbered.
file(GLOB_RECURSE definitions CONFIGURE_DEPENDS
  ${CUBOID_ROOT}/core/*.h ${CUBOID_ROOT}/proto/cuboid/internal/*.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${definitions})
set(protocol "")
foreach(path IN LISTS definitions)
  file(READ ${path} text)
  string(SHA256 protocol "${protocol}${text}")
endforeach()
string(SUBSTRING ${protocol} 0 12 protocol)
set_source_files_properties(release.cc PROPERTIES
  COMPILE_DEFINITIONS "CUBOID_VERSION=\"${PROJECT_VERSION}\";CUBOID_PROTOCOL=\"${protocol}\"")
