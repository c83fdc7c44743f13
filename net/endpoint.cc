#include "net/endpoint.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <thread>

#include "core/base/error.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "net/channel.h"
#include "net/hang_up.h"
#include "net/owner_check.h"

namespace cuboid {
namespace {

std::shared_ptr<grpc::ServerCredentials> Encryption(const Credentials& credentials) {
  if (!credentials.tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back(
      {ReadPrivateKey(credentials.key), ReadCertificate(credentials.certificate)});
  return grpc::SslServerCredentials(options);
}

}  // namespace

void PrepareGrpc() {
  KeepTlsUntilExit();
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
}

Endpoint::Endpoint(std::optional<Address> address, const Credentials& credentials,
                   std::vector<std::shared_ptr<grpc::Service>> services)
    : address_(std::move(address)), services_(std::move(services)) {
  grpc::EnableDefaultHealthCheckService(true);
  if (address_) grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  const std::string requested = address_ ? address_->text() : "";
  if (address_) {
    builder.AddListeningPort(requested, Encryption(credentials), &address_->port);
  }
  for (const auto& service : services_) builder.RegisterService(service.get());
  // Callers may be waiting at a fixed port already. A free one is known only afterwards.
  const auto announce = [&] {
    if (address_ && credentials.owner_only) credentials.owner_only->SetEndpoint(*address_);
  };
  announce();
  server_ = builder.BuildAndStart();
  announce();
  if (!server_) {
    throw Error(
        ErrorCode::kUnavailable,
        Format("cannot listen on {}: the port is in use, or the address is not one "
               "of this machine's{}",
               requested, credentials.tls ? ", or the key does not fit the certificate" : ""));
  }
}

Endpoint::~Endpoint() {
  static constexpr std::chrono::milliseconds kPatience(500);
  // A cancelled call lasts until its last write has left the socket.
  const std::jthread impatient([this](const std::stop_token& stopped) {
    while (address_ && Pause(kPatience, stopped)) HangUpConnectionsTo(address_->port);
  });
  server_->Shutdown(std::chrono::system_clock::now());
}

std::shared_ptr<grpc::Channel> Endpoint::InProcessChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return server_->InProcessChannel(arguments);
}

}  // namespace cuboid
