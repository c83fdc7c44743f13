#include "worker/heartbeat.h"

#include <grpcpp/channel.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "core/base/finally.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/channel.h"
#include "net/leader.h"
#include "net/release.h"
#include "net/rpc.h"
#include "proto/convert.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr auto kRetryInterval = 100ms;
constexpr auto kIntervalAfterRefusal = 2s;
constexpr auto kGreetingTimeout = 5s;
constexpr auto kRequestTimeout = 20s;

// One of the coordinators, for one thread.
class Contact {
 public:
  Contact(Address address, const Credentials& credentials, std::stop_token stop)
      : address_(std::move(address)), credentials_(credentials), stop_(std::move(stop)) {}

  const std::string& host() const { return address_.host; }
  std::string name() const { return "the coordinator at " + address_.text(); }
  internal::Membership::Stub stub() const { return {channel_}; }

  // It comes first. Throws unless this one leads.
  internal::Greeting Greet() {
    // gRPC would wait up to two minutes before it looks again for a name that it did not find.
    if (!channel_ || channel_->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_READY)
      channel_ = OpenChannel(address_.text(), credentials_, Caller::kMember);
    StoppableCall call(stop_, kGreetingTimeout);
    internal::Greeting greeting;
    ThrowIfFailed(stub().Greet(&call.context, OwnRelease(), &greeting), name());
    RequireSameProtocol(greeting.release(), OwnRelease());
    return greeting;
  }

  WorkerIdentity Enroll() const {
    StoppableCall call(stop_, kRequestTimeout);
    internal::WorkerIdentity given;
    ThrowIfFailed(stub().Enroll(&call.context, {}, &given), name());
    return FromProto(given);
  }

  // Tells whether the worker is empty.
  bool Drain(const WorkerIdentity& worker) const {
    StoppableCall call(stop_, kRequestTimeout);
    internal::HeartbeatReply reply;
    ThrowIfFailed(stub().Drain(&call.context, ToProto(worker), &reply), name());
    return reply.drained();
  }

 private:
  Address address_;
  const Credentials& credentials_;
  std::stop_token stop_;
  std::shared_ptr<grpc::Channel> channel_;
};

// Runs `errand` with each coordinator at once, so that a frozen one holds up nothing, until one
// errand returns or throws.
void WithEach(std::span<const Address> coordinators, const Credentials& credentials,
              const std::stop_token& stop,
              const std::function<void(Contact&, const std::stop_token&)>& errand) {
  std::stop_source done;
  const std::stop_callback forward(stop, [&] { done.request_stop(); });
  std::vector<std::future<void>> errands;
  errands.reserve(coordinators.size());
  for (const Address& coordinator : coordinators) {
    errands.push_back(std::async(std::launch::async, [&] {
      const Finally end_the_others([&] { done.request_stop(); });
      Contact contact(coordinator, credentials, done.get_token());
      errand(contact, done.get_token());
    }));
  }
  for (std::future<void>& running : errands) running.get();
}

class HeartbeatSender {
 public:
  HeartbeatSender(Worker& worker, const Address& address, size_t coordinators,
                  const std::function<void()>& joined)
      : worker_(worker), address_(address), coordinators_(coordinators), joined_(joined) {}

  void SendHeartbeats(Contact& coordinator, const std::stop_token& stop) {
    std::string warned_of;
    bool refused = false;
    do {
      try {
        if (std::exchange(refused, false)) --refusing_;
        if (KeepAliveOnce(coordinator, stop, warned_of)) return;
      } catch (const Error& error) {
        // One coordinator that was set up wrongly must not end the workers of a sound one.
        refused = error.code() != ErrorCode::kUnavailable;
        if (refused && ++refusing_ == coordinators_) throw;
        // What follows the first colon is gRPC's wording, which varies for one cause.
        const std::string message = error.what();
        const std::string cause = message.substr(0, refused ? message.size() : message.find(": "));
        if (!stop.stop_requested() && std::exchange(warned_of, cause) != cause)
          Log(LogLevel::kWarning, message + "; trying again until it answers");
      }
    } while (Pause(refused ? kIntervalAfterRefusal : kRetryInterval, stop));
  }

 private:
  // Tells whether the worker has been drained.
  bool KeepAliveOnce(Contact& coordinator, const std::stop_token& stop, std::string& warned_of) {
    const internal::Greeting greeting = coordinator.Greet();
    // The list may have two names for one coordinator.
    const std::pair leader(greeting.database(), greeting.epoch());
    if (!Locked([&] { return kept_alive_.insert(leader).second; })) return false;
    const Finally leave([&] { Locked([&] { kept_alive_.erase(leader); }); });

    const WorkerIdentity identity = Identify(coordinator);
    // The coordinator of another database refuses the worker, and says why.
    if (greeting.database() == identity.database)
      worker_.Follow(greeting.epoch(), coordinator.host());
    internal::Heartbeat heartbeat;
    *heartbeat.mutable_identity() = ToProto(identity);
    heartbeat.set_address(address_.text());

    StoppableCall call(stop);
    auto stub = coordinator.stub();
    const auto stream = stub.KeepAlive(&call.context);
    // This thread does nothing else, and takes no lock that a task does.
    internal::HeartbeatReply reply;
    for (bool first = true; stream->Write(heartbeat) && stream->Read(&reply); first = false) {
      if (reply.drained()) {
        Log(LogLevel::kInfo, "this worker has been drained, and ends");
        return true;
      }
      if (first) {
        warned_of.clear();
        Locked(joined_);
      }
      Pause(std::chrono::milliseconds(reply.pause_milliseconds()), stop);
    }
    ThrowIfFailed(stream->Finish(), coordinator.name());
    return false;
  }

  WorkerIdentity Identify(const Contact& coordinator) {
    if (const auto known = Locked([&] { return worker_.identity(); })) return *known;
    const WorkerIdentity given = coordinator.Enroll();
    return Locked([&] {
      if (!worker_.identity()) worker_.Enroll(given);
      return *worker_.identity();
    });
  }

  template <typename Body>
  std::invoke_result_t<Body> Locked(const Body& body) {
    const std::scoped_lock lock(mutex_);
    return body();
  }

  Worker& worker_;
  const Address& address_;
  const size_t coordinators_;
  const std::function<void()>& joined_;
  std::atomic<size_t> refusing_ = 0;
  std::mutex mutex_;
  std::set<std::pair<uint64_t, uint64_t>> kept_alive_;  // databases and epochs
};

}  // namespace

void KeepAlive(Worker& worker, const Address& address, std::span<const Address> coordinators,
               const std::function<void()>& joined, const std::stop_token& stop) {
  HeartbeatSender sender(worker, address, coordinators.size(), joined);
  WithEach(coordinators, worker.credentials(), stop,
           std::bind_front(&HeartbeatSender::SendHeartbeats, &sender));
}

bool Drain(const WorkerIdentity& worker, std::span<const Address> coordinators,
           const Credentials& credentials, bool resumed, const std::stop_token& stop) {
  const auto deadline =
      std::chrono::steady_clock::now() + (coordinators.size() > 1 ? kLongestTakeover : 0s);
  std::atomic<bool> begun = resumed;
  std::atomic<bool> drained = false;
  WithEach(coordinators, credentials, stop, [&](Contact& coordinator, const std::stop_token& done) {
    do {
      bool leads = false;
      try {
        coordinator.Greet();
        leads = true;
        if (coordinator.Drain(worker)) drained = true;
        begun = true;
      } catch (const Error& error) {
        if (done.stop_requested()) return;
        const bool refused = leads && error.code() != ErrorCode::kUnavailable;
        const bool hopeless = leads || std::chrono::steady_clock::now() > deadline;
        // Once it has begun, it outlasts a restart of a coordinator or of a worker.
        if (refused || (hopeless && !begun)) throw;
      }
    } while (!drained && Pause(kRetryInterval, done));
  });
  return drained;
}

}  // namespace cuboid
