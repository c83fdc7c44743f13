#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "net/address.h"
#include "net/credentials.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace cuboid {

// For `main`, once. It silences gRPC's own log, which repeats in its terms what our errors say.
void PrepareGrpc();

// Serves gRPC services, and gRPC's health checks and reflection, until it is destroyed. That
// cancels the running calls and waits for them. Each service checks tokens itself.
class Endpoint {
 public:
  // Without an address it opens no socket. Port 0 picks a free one.
  Endpoint(std::optional<Address> address, const Credentials& credentials,
           std::vector<std::shared_ptr<grpc::Service>> services);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  // With the port that it really has.
  const std::optional<Address>& address() const { return address_; }
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

 private:
  std::optional<Address> address_;
  std::vector<std::shared_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace cuboid
