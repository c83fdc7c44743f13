#include <csignal>
#include <future>
#include <optional>
#include <stop_token>
#include <utility>

#include "app/resources.h"
#include "app/roles.h"
#include "app/signal_watcher.h"
#include "app/startup.h"
#include "app/worker_process.h"
#include "core/finally.h"
#include "core/format.h"
#include "core/log.h"
#include "net/worker_service.h"
#include "worker/attendance.h"

namespace cuboid {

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
  const auto drain = [&] {
    const bool done = Drain(*drained, options.coordinators, options.credentials, stop.get_token());
    Log(LogLevel::kInfo, Format("worker {} {}", drained->worker, done ? "is empty" : "stays"));
    return done ? 0 : kExitFailed;
  };
  if (options.drain && DataFolder::IsInUse(*options.data)) return drain();

  Worker worker(WorkerOptionsFor(*options.data, options, 1));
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
        return drain();
      });
    }
  };
  try {
    Attend(worker, options.Advertised(*endpoint.address()), options.coordinators, joined,
           stop.get_token());
  } catch (const std::exception&) {
    stop.request_stop();
    throw;
  }
  return draining.valid() ? draining.get() : options.drain ? kExitFailed : 0;
}

}  // namespace cuboid
