#include "worker/attendance.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>

#include <utility>

#include "core/format.h"
#include "core/log.h"
#include "core/pause.h"
#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/channel.h"
#include "net/rpc.h"
#include "proto/convert.h"

namespace cuboid {
namespace {

using Stub = internal::Membership::Stub;

constexpr std::chrono::milliseconds kRetryInterval(100);
constexpr std::chrono::milliseconds kHeartbeatInterval(100);

// A call that `stop` cancels.
struct StoppableCall {
  explicit StoppableCall(const std::stop_token& stop)
      : on_stop(stop, [this] { context.TryCancel(); }) {}

  grpc::ClientContext context;
  std::stop_callback<std::function<void()>> on_stop;
};

WorkerIdentity Identify(Worker& worker, Stub& stub, std::string_view peer,
                        const std::stop_token& stop) {
  if (!worker.identity()) {
    StoppableCall call(stop);
    internal::WorkerIdentity given;
    ThrowIfFailed(stub.Enroll(&call.context, {}, &given), peer);
    worker.Enroll(FromProto(given));
  }
  return *worker.identity();
}

}  // namespace

void Attend(Worker& worker, const std::string& address, const std::string& coordinator,
            const std::function<void()>& joined, const std::stop_token& stop) {
  const std::string peer = "the coordinator at " + coordinator;
  Stub stub(OpenChannel(coordinator, worker.credentials(), Caller::kMember));
  bool warned = false;
  while (!stop.stop_requested()) {
    try {
      const WorkerIdentity identity = Identify(worker, stub, peer, stop);
      internal::Attendance attendance;
      *attendance.mutable_identity() = ToProto(identity);
      attendance.set_address(address);

      StoppableCall call(stop);
      const auto stream = stub.Attend(&call.context);
      // This thread does nothing else, and takes no lock that a task does.
      internal::Standing standing;
      for (bool first = true; stream->Write(attendance) && stream->Read(&standing); first = false) {
        if (standing.drained()) {
          Log(LogLevel::kInfo, "this worker has been drained, and ends");
          return;
        }
        warned = false;
        if (first) joined();
        Pause(kHeartbeatInterval, stop);
      }
      ThrowIfFailed(stream->Finish(), peer);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable) throw;
      if (stop.stop_requested()) return;
      if (!std::exchange(warned, true)) {
        Log(LogLevel::kWarning, Format("{}; trying again until it answers", error.what()));
      }
    }
    Pause(kRetryInterval, stop);
  }
}

bool Drain(const WorkerIdentity& worker, const std::string& coordinator,
           const Credentials& credentials, const std::stop_token& stop) {
  Stub stub(OpenChannel(coordinator, credentials, Caller::kMember));
  for (bool begun = false; !stop.stop_requested(); Pause(kRetryInterval, stop)) {
    try {
      StoppableCall call(stop);
      internal::Standing standing;
      ThrowIfFailed(stub.Drain(&call.context, ToProto(worker), &standing),
                    "the coordinator at " + coordinator);
      if (standing.drained()) return true;
      begun = true;
    } catch (const Error& error) {
      // Once it has begun, it outlasts a restart of the coordinator or of a worker.
      if (!stop.stop_requested() && (!begun || error.code() != ErrorCode::kUnavailable)) throw;
    }
  }
  return false;
}

}  // namespace cuboid
