#include "net/rpc.h"

#include "core/base/log.h"
#include "core/base/string_format.h"
#include "net/owner_check.h"
#include "proto/convert.h"

namespace cuboid {

namespace {

std::string_view TokenOf(const grpc::ServerContext& context) {
  constexpr std::string_view kScheme = "Bearer ";
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return {};
  const std::string_view header(found->second.data(), found->second.size());
  return header.starts_with(kScheme) ? header.substr(kScheme.size()) : std::string_view();
}

}  // namespace

// gRPC writes it as ipv4:1.2.3.4:5 or ipv6:%5B::1%5D:5.
std::optional<Address> CallerOf(const grpc::ServerContext& context) {
  std::string peer = context.peer();
  if (!peer.starts_with("ipv")) return std::nullopt;
  peer.erase(0, peer.find(':') + 1);
  if (peer.starts_with("%5B")) peer.replace(peer.find("%5D"), 3, "]").replace(0, 3, "[");
  return Address::Parse(peer);
}

Access AccessOf(const grpc::ServerContext& context, const Credentials& credentials) {
  if (!credentials.owner_only) return credentials.AccessOf(TokenOf(context));
  const std::optional<Address> caller = CallerOf(context);
  return caller && credentials.owner_only->AdmitsToEndpoint(*caller) ? Access::kWrite
                                                                     : Access::kNone;
}

grpc::Status Unauthenticated(const grpc::ServerContext& context, const Credentials& credentials) {
  if (credentials.owner_only) {
    Log(LogLevel::kWarning, Format("refused {}, which is another user's", context.peer()));
    return {grpc::StatusCode::UNAUTHENTICATED, kOwnerOnly};
  }
  Log(LogLevel::kWarning,
      Format("refused {}, which has no token for what it asked", context.peer()));
  return {grpc::StatusCode::UNAUTHENTICATED,
          TokenOf(context).empty() ? "it wants a token" : "it does not accept this token"};
}

grpc::Status ToStatus(const Error& error) {
  internal::Failure failure;
  failure.set_code(static_cast<uint32_t>(error.code()));
  failure.set_message(error.what());
  failure.set_hint(error.hint());
  failure.set_transient(error.transient());
  if (error.bad_copy()) *failure.mutable_bad_copy() = ToProto(*error.bad_copy());
  return {grpc::StatusCode::ABORTED, error.what(), failure.SerializeAsString()};
}

void ThrowIfFailed(const grpc::Status& status, std::string_view peer) {
  if (status.ok()) return;
  internal::Failure failure;
  if (status.error_code() == grpc::StatusCode::ABORTED &&
      failure.ParseFromString(status.error_details())) {
    const Error error(static_cast<ErrorCode>(failure.code()), failure.message(), failure.hint());
    if (failure.has_bad_copy()) throw error.Transient(FromProto(failure.bad_copy()));
    throw failure.transient() ? error.Transient() : error;
  }
  if (status.error_code() == grpc::StatusCode::UNAUTHENTICATED) {
    throw Error(
        ErrorCode::kPermission, Format("{} refuses: {}", peer, status.error_message()),
        "all processes of a cluster need its read-write token, by --token-file or CUBOID_TOKEN");
  }
  throw Error(ErrorCode::kUnavailable, Format("cannot reach {}: {}", peer, status.error_message()))
      .Transient();
}

}  // namespace cuboid
