#include <grpcpp/server_context.h>

#include "core/format.h"
#include "core/log.h"
#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/rpc.h"
#include "proto/convert.h"
#include "server/services.h"

namespace cuboid {
namespace {

// Where a call comes from. gRPC writes it as ipv4:1.2.3.4:5 or ipv6:%5B::1%5D:5.
Address CallerOf(const grpc::ServerContext& context) {
  std::string peer = context.peer();
  peer.erase(0, peer.find(':') + 1);
  if (peer.starts_with("%5B")) peer.replace(peer.find("%5D"), 3, "]").replace(0, 3, "[");
  return Address::Parse(peer).value();
}

class MembershipService final : public internal::Membership::Service {
 public:
  MembershipService(Membership& membership, Credentials credentials)
      : membership_(membership), credentials_(std::move(credentials)) {}

  grpc::Status Enroll(grpc::ServerContext* context, const internal::Nothing* /*request*/,
                      internal::WorkerIdentity* reply) override {
    return ForMembers(*context, credentials_, [&] { *reply = ToProto(membership_.Enroll()); });
  }

  grpc::Status Attend(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<internal::Nothing, internal::Attendance>* stream) override {
    return ForMembers(*context, credentials_, [&] {
      internal::Attendance attendance;
      if (!stream->Read(&attendance)) return;
      const WorkerIdentity identity = FromProto(attendance.identity());
      // A worker that listens on all of its interfaces is where its call comes from. If that is
      // this machine, other workers are told the wildcard, and use the host that they know us by.
      Address told = Address::Parse(attendance.address()).value();
      Address reached = told;
      if (told.is_wildcard()) reached.host = CallerOf(*context).host;
      if (!reached.is_loopback()) told = reached;

      const auto link = ConnectToWorker(reached.text(), credentials_);
      membership_.Admit(identity, told.text(), link);
      Log(LogLevel::kInfo, Format("worker {} joined from {}", identity.worker, reached.text()));
      stream->Write({});
      stream->Read(&attendance);  // nothing more is sent, so this waits for the call's end
      membership_.Dismiss(identity.worker, link);
      Log(LogLevel::kInfo, Format("worker {} left", identity.worker));
    });
  }

 private:
  Membership& membership_;
  const Credentials credentials_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeMembershipService(Membership& membership,
                                                     const Credentials& credentials) {
  return std::make_shared<MembershipService>(membership, credentials);
}

}  // namespace cuboid
