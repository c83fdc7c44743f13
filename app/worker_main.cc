#include <atomic>
#include <chrono>
#include <csignal>
#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "app/resources.h"
#include "app/roles.h"
#include "app/signal_watcher.h"
#include "app/startup.h"
#include "app/worker_process.h"
#include "core/base/finally.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "net/worker_service.h"
#include "worker/heartbeat.h"

namespace cuboid {
namespace {

// A worker hears that it is empty with its next heartbeat, and then ends. If the coordinator fails
// before that, the worker joins again and gets blocks. So the last word comes after its end, unless
// it is part of a server, which goes on.
bool EmptyUntilItEnds(const std::filesystem::path& folder, const std::function<bool()>& empty) {
  constexpr int kMostLooks = 100;
  constexpr std::chrono::milliseconds kInterval(50);
  for (int looks = 0; looks < kMostLooks && DataFolder::IsInUse(folder); ++looks) {
    if (!empty()) return false;
    std::this_thread::sleep_for(kInterval);
  }
  return empty();
}

}  // namespace

int WorkerMain(const Options& options) {
  std::stop_source stop;
  const SignalWatcher watcher({SIGTERM, SIGINT}, [&](int) { stop.request_stop(); });
  std::optional<Logging> logging;
  if (options.parent) WorkerProcess::FollowParent(*options.parent);
  if (!options.parent || options.logs) logging.emplace(options.log_format);
  std::optional<WorkerIdentity> drained;
  if (options.drain) {
    drained = BlockStore::IdentityIn(*options.data);
    if (!drained)
      throw Error(ErrorCode::kArgument,
                  Format("{} is not the folder of a worker", options.data->string()));
  }
  bool begun = false;
  const auto empty = [&] {
    return Drain(*drained, options.coordinators, options.credentials, std::exchange(begun, true),
                 stop.get_token());
  };
  const auto conclude = [&](bool done) {
    Log(LogLevel::kInfo, Format("worker {} {}", drained->worker, done ? "is empty" : "stays"));
    return done ? 0 : kExitFailed;
  };
  if (options.drain && DataFolder::IsInUse(*options.data))
    return conclude(EmptyUntilItEnds(*options.data, empty));

  WorkerOptions worker_options = WorkerOptionsFor(*options.data, options, 1);
  std::atomic<bool> failed = false;
  worker_options.on_damage = [&](const Error& damage) {
    if (!failed.exchange(true)) Report(damage);
    stop.request_stop();
  };
  Worker worker(worker_options);
  const Endpoint endpoint(
      options.listen, options.credentials,
      {MakeWorkerService(worker, worker.memory(), options.credentials, worker.fence())});

  std::future<int> draining;
  const auto joined = [&, first = true]() mutable {
    if (!std::exchange(first, false)) {
      Log(LogLevel::kInfo, "joined again");
    } else if (options.parent) {
      WorkerProcess::TellParentJoined();
    } else {
      Announce(endpoint);
      LogGpus(worker);
      if (!options.drain) return;
      draining = std::async(std::launch::async, [&] {
        const Finally end([&] { stop.request_stop(); });
        return conclude(empty());
      });
    }
  };
  try {
    KeepAlive(worker, options.Advertised(*endpoint.address()), options.coordinators, joined,
              stop.get_token());
  } catch (const std::exception&) {
    stop.request_stop();
    throw;
  }
  return draining.valid() ? draining.get() : options.drain || failed ? kExitFailed : 0;
}

}  // namespace cuboid
