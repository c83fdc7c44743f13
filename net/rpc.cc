#include "net/rpc.h"

#include "core/format.h"

namespace cuboid {

grpc::Status ToStatus(const Error& error) {
  internal::Failure failure;
  failure.set_code(static_cast<uint32_t>(error.code()));
  failure.set_message(error.what());
  failure.set_hint(error.hint());
  return {grpc::StatusCode::ABORTED, error.what(), failure.SerializeAsString()};
}

void ThrowIfFailed(const grpc::Status& status, std::string_view peer) {
  if (status.ok()) return;
  internal::Failure failure;
  if (status.error_code() == grpc::StatusCode::ABORTED &&
      failure.ParseFromString(status.error_details())) {
    throw Error(static_cast<ErrorCode>(failure.code()), failure.message(), failure.hint());
  }
  throw Error(ErrorCode::kUnavailable, Format("cannot reach {}: {}", peer, status.error_message()));
}

}  // namespace cuboid
