#include <grpcpp/server_context.h>

#include "cuboid/internal/cluster.grpc.pb.h"
#include "cuboid/v1/cuboid.grpc.pb.h"
#include "net/rpc.h"
#include "server/api/services.h"

namespace cuboid {
namespace {

using grpc::ServerContext;
using grpc::Status;

// Tells those who have a token where the leader is.
struct Referral {
  Status For(const ServerContext& context) const {
    if (AccessOf(context, credentials) == Access::kNone)
      return Unauthenticated(context, credentials);
    const std::string address = leader();
    return {grpc::StatusCode::UNAVAILABLE, address.empty()
                                               ? "it stands by, and etcd has shown it no leader"
                                               : "it stands by, and the leader is at " + address};
  }

  Credentials credentials;
  std::function<std::string()> leader;
};

class ForClients final : public v1::Cuboid::Service {
 public:
  explicit ForClients(Referral referral) : referral_(std::move(referral)) {}

  Status Connect(ServerContext* context,
                 grpc::ServerReaderWriter<v1::Response, v1::Request>* /*stream*/) override {
    return referral_.For(*context);
  }

  Status Cancel(ServerContext* context, const v1::CancelRequest* /*request*/,
                v1::CancelResponse* /*response*/) override {
    return referral_.For(*context);
  }

  Status Ping(ServerContext* context, const v1::PingRequest* /*request*/,
              v1::PingResponse* response) override {
    if (AccessOf(*context, referral_.credentials) == Access::kNone)
      return Unauthenticated(*context, referral_.credentials);
    response->set_stands_by(true);
    return Status::OK;
  }

 private:
  const Referral referral_;
};

// A worker asks nothing else of a coordinator that does not return its greeting.
class ForWorkers final : public internal::Membership::Service {
 public:
  explicit ForWorkers(Referral referral) : referral_(std::move(referral)) {}

  Status Greet(ServerContext* context, const internal::Release* /*request*/,
               internal::Greeting* /*reply*/) override {
    return referral_.For(*context);
  }

 private:
  const Referral referral_;
};

}  // namespace

std::vector<std::shared_ptr<grpc::Service>> MakeStandbyServices(
    const Credentials& credentials, const std::function<std::string()>& leader) {
  const Referral referral{credentials, leader};
  return {std::make_shared<ForClients>(referral), std::make_shared<ForWorkers>(referral)};
}

}  // namespace cuboid
