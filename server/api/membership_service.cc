#include <grpcpp/server_context.h>

#include <atomic>
#include <thread>
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/release.h"
#include "net/rpc.h"
#include "proto/convert.h"
#include "server/api/services.h"

namespace cuboid {
namespace {

// The worker reports it too, but on another machine.
void LoggingRefusal(const grpc::ServerContext& context, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable) {
      Log(LogLevel::kWarning,
          Format("refused a worker on {}: {}", CallerOf(context).value().host, error.what()));
    }
    throw;
  }
}

// Longer in a large cluster, whose heartbeats would otherwise keep a core of the coordinator busy.
std::chrono::milliseconds BetweenHeartbeats(const Membership& membership) {
  using std::chrono::milliseconds;
  const milliseconds for_all = milliseconds(20) * membership.SoFar()->cluster.size();
  const auto longest = std::chrono::duration_cast<milliseconds>(membership.timeout() / 10);
  return std::max(milliseconds(100), std::min(for_all, longest));
}

// Ends a worker's call once its heartbeats have. It counts its own ticks and not the time, so that
// a coordinator that was itself held up blames nobody.
class Watchdog {
 public:
  Watchdog(grpc::ServerContext& call, Runtime::Duration timeout, std::atomic<bool>& given_up)
      : thread_([this, &call, timeout, &given_up](const std::stop_token& stop) {
          constexpr int kTicks = 20;
          while (Pause(timeout / kTicks, stop)) {
            if (!call.IsCancelled() && (patient_ || ++silent_ticks_ <= kTicks)) continue;
            given_up = true;
            call.TryCancel();
            return;
          }
        }) {}

  void Reset() {
    silent_ticks_ = 0;
    patient_ = false;
  }

 private:
  std::atomic<int> silent_ticks_ = 0;
  std::atomic<bool> patient_ = true;  // while the worker waits to be admitted
  std::jthread thread_;
};

class MembershipService final : public internal::Membership::Service {
 public:
  MembershipService(Database& database, Credentials credentials)
      : catalog_(database.catalog()),
        membership_(database.membership()),
        matrices_(database.matrices()),
        credentials_(std::move(credentials)) {}

  grpc::Status Greet(grpc::ServerContext* context, const internal::Release* request,
                     internal::Greeting* reply) override {
    return ForMembers(*context, credentials_, [&] {
      catalog_.RequireOwnership();
      *reply->mutable_release() = OwnRelease();
      LoggingRefusal(*context, [&] { RequireSameProtocol(reply->release(), *request); });
      reply->set_database(catalog_.database_id());
      reply->set_epoch(catalog_.epoch());
    });
  }

  grpc::Status Enroll(grpc::ServerContext* context, const internal::Nothing* /*request*/,
                      internal::WorkerIdentity* reply) override {
    return ForMembers(*context, credentials_, [&] { *reply = ToProto(membership_.Enroll()); });
  }

  grpc::Status KeepAlive(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<internal::HeartbeatReply, internal::Heartbeat>* stream) override {
    return ForMembers(*context, credentials_, [&] {
      internal::Heartbeat heartbeat;
      if (!stream->Read(&heartbeat)) return;
      const WorkerIdentity identity = FromProto(heartbeat.identity());
      // A worker that listens on all of its interfaces is where its call comes from. If that is
      // this machine, other workers are told the wildcard, and use the host that they know us by.
      const std::optional<Address> given = Address::Parse(heartbeat.address());
      if (!given) throw Error(ErrorCode::kArgument, "a worker must give its address as HOST:PORT");
      Address told = *given;
      Address reached = told;
      if (told.is_wildcard()) reached.host = CallerOf(*context).value().host;
      if (!reached.is_loopback()) told = reached;

      const WorkerId worker = identity.worker;
      const auto given_up = std::make_shared<std::atomic<bool>>();
      const auto link =
          ConnectToWorker(reached.text(), credentials_, catalog_.epoch(), [given_up, worker] {
            if (*given_up)
              throw Error(ErrorCode::kUnavailable, Format("worker {} has left", worker))
                  .Transient();
          });
      Watchdog watchdog(*context, membership_.timeout(), *given_up);
      LoggingRefusal(*context, [&] { membership_.Admit(identity, told.text(), link); });
      Log(LogLevel::kInfo, Format("worker {} joined from {}", worker, reached.text()));
      internal::HeartbeatReply reply;
      bool admitted = true;
      do {
        watchdog.Reset();
        admitted = membership_.IsAdmittedBy(worker, link);
        reply.set_drained(membership_.Retired().contains(worker));
        reply.set_pause_milliseconds(BetweenHeartbeats(membership_).count());
        // If an older call of the same worker has ended this one's membership, it joins again.
      } while ((admitted || reply.drained()) && stream->Write(reply) && stream->Read(&heartbeat));
      membership_.Dismiss(worker, link);
      *given_up = true;
      Log(reply.drained() ? LogLevel::kInfo : LogLevel::kWarning, Format("worker {} left", worker));
    });
  }

  grpc::Status Drain(grpc::ServerContext* context, const internal::WorkerIdentity* request,
                     internal::HeartbeatReply* reply) override {
    return ForMembers(*context, credentials_, [&] {
      const WorkerId worker = request->worker();
      membership_.RequireOwn(FromProto(*request));
      const ClusterViewPtr view = membership_.Current();
      reply->set_drained(membership_.Retired().contains(worker));
      if (reply->drained()) return;
      if (!view->links.contains(worker))
        throw Error(ErrorCode::kUnavailable, Format("worker {} is not up", worker));
      int64_t needed = matrices_.replicas();
      const MatrixStore::Snapshot snapshot = matrices_.Current();
      snapshot->ForEachVersion([&](const std::string& name, const StoredPtr& stored) {
        needed = std::max(needed, stored->replicas());
        const Holders& holders = stored->entry().directory.holders;
        if (stored->blocks() != nullptr || std::ranges::any_of(holders, [&](WorkerId holder) {
              return view->links.contains(holder);
            }))
          return;
        throw Error(ErrorCode::kUnavailable,
                    Format("cannot drain worker {}: the list of the blocks of {} is on worker {}, "
                           "which is down",
                           worker, name, holders.front()),
                    "start that worker, or drop the matrix");
      });
      Holders others = view->ReplicaTargets();
      std::erase(others, worker);
      if (std::ssize(others) < needed) {
        throw Error(ErrorCode::kUnavailable,
                    Format("cannot drain worker {}: the data needs {}, and {} would be left",
                           worker, Counted(needed, "worker"), others.size()),
                    "start another worker first");
      }
      membership_.KeepDraining(worker);
    });
  }

 private:
  const Catalog& catalog_;
  Membership& membership_;
  const MatrixStore& matrices_;
  const Credentials credentials_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeMembershipService(Database& database,
                                                     const Credentials& credentials) {
  return std::make_shared<MembershipService>(database, credentials);
}

}  // namespace cuboid
