#include "net/endpoint.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <arpa/inet.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <mutex>

#include "core/error.h"
#include "core/format.h"
#include "core/text.h"

namespace cuboid {
namespace {

constexpr int kKeepaliveMs = 5'000;
constexpr int kKeepaliveTimeoutMs = 20'000;
// Objects travel in chunks, but a batch of tasks is one message.
constexpr int kMaxMessageBytes = 1 << 30;

// gRPC's own log lines repeat, in its terms, what our errors say.
void SilenceGrpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  });
}

}  // namespace

std::optional<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return std::nullopt;
  const auto port = ParseNumber<uint16_t>(text.substr(colon + 1));
  const std::string_view host = text.substr(0, colon);
  const bool plain_host = host.starts_with('[') || host.find_first_of(":/") == std::string::npos;
  if (!port || !plain_host) return std::nullopt;
  return Address{std::string(host), *port};
}

bool Address::is_loopback() const {
  in_addr numeric{};
  if (inet_pton(AF_INET, host.c_str(), &numeric) == 1) {
    return ntohl(numeric.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "[::1]";
}

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  SilenceGrpc();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // A fresh channel must not inherit another's memory of a failed connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

Endpoint::Endpoint(std::optional<Address> address,
                   std::vector<std::shared_ptr<grpc::Service>> services)
    : address_(std::move(address)), services_(std::move(services)) {
  SilenceGrpc();
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  const std::string requested = address_ ? address_->text() : "";
  if (address_) {
    builder.AddListeningPort(requested, grpc::InsecureServerCredentials(), &address_->port);
  }
  for (const auto& service : services_) builder.RegisterService(service.get());
  server_ = builder.BuildAndStart();
  if (!server_) {
    throw Error(ErrorCode::kUnavailable,
                Format("cannot listen on {}: the port is in use, or the address is not one "
                       "of this machine's",
                       requested));
  }
}

Endpoint::~Endpoint() { server_->Shutdown(std::chrono::system_clock::now()); }

std::shared_ptr<grpc::Channel> Endpoint::InProcessChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return server_->InProcessChannel(arguments);
}

}  // namespace cuboid
