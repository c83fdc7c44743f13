#pragma once

#include <mutex>

#include "net/address.h"

namespace cuboid {

// What those are told whom it refuses.
inline constexpr const char* kOwnerOnly =
    "it admits only the user who started it, unless it is started with a token or --insecure";

// Tells whether a TCP connection over loopback comes from the user who runs this process. The
// kernel knows who owns the socket at the other end, so a client has nothing to show. Thread-safe.
class OwnerCheck {
 public:
  // Throws an `Error` if this kernel does not tell.
  OwnerCheck();
  OwnerCheck(const OwnerCheck&) = delete;
  OwnerCheck& operator=(const OwnerCheck&) = delete;
  ~OwnerCheck();

  // The two ends of the connection. `local` may be named localhost.
  bool Admits(const Address& peer, const Address& local) const;

  // gRPC tells a handler only the peer's end, so the process's `Endpoint` gives the other.
  void SetEndpoint(const Address& address);
  bool AdmitsToEndpoint(const Address& peer) const;

 private:
  // It stays open, so that a process that has run out of descriptors still knows its owner.
  const int netlink_;
  mutable std::mutex mutex_;
  Address endpoint_;
};

}  // namespace cuboid
