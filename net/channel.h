#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "net/credentials.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace cuboid {

// What both ends of a channel go by.
inline constexpr int kKeepaliveMs = 5'000;
inline constexpr int kKeepaliveTimeoutMs = 20'000;
// Objects travel in chunks, but a batch of tasks is one message.
inline constexpr int kMaxMessageBytes = 1 << 30;

enum class Caller : uint8_t {
  // It checks the name of the host, and shows its own certificate if it has one.
  kClient,
  // Workers are reached by addresses that change, so among the members of a cluster a certificate
  // need not name the host. That the cluster's own authority signed it is enough.
  kMember,
};

// A channel that shows the token with every call, notices a dead peer, and reconnects quickly.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const Credentials& credentials, Caller caller);

// OpenSSL would free its state at exit, under gRPC's threads. Call it before any other use of
// either.
void KeepTlsUntilExit();

}  // namespace cuboid
