#include <csignal>
#include <exception>
#include <iostream>
#include <latch>
#include <optional>
#include <stop_token>
#include <utility>

#include "app/coordinator.h"
#include "app/logging.h"
#include "app/options.h"
#include "app/resources.h"
#include "app/signal_watcher.h"
#include "core/error.h"
#include "core/format.h"
#include "core/log.h"
#include "core/temporary_folder.h"
#include "core/text.h"
#include "net/worker_service.h"
#include "worker/attendance.h"

namespace cuboid {
namespace {

void Announce(const Endpoint& endpoint) {
  std::cerr << "listening on " + endpoint.address()->text() + "\n";
}

void LogGpus(WorkerLink& worker) {
  const WorkerStatus status = worker.Status();
  Log(LogLevel::kInfo,
      Format("worker {}'s GPUs: {}", status.identity.worker, status.gpus.Describe()));
}

int ShellMain(Options options) {
  if (options.coordinator) {
    options.shell.server_name = options.coordinator->text();
    return RunShell(OpenChannel(options.shell.server_name), options.shell);
  }
  std::optional<TemporaryFolder> temporary;
  if (!options.data) options.data = temporary.emplace().path();
  // A statement may take long to stop, and being killed loses no stored data.
  const SignalWatcher watcher({SIGTERM, SIGHUP}, [&](int signal) {
    if (temporary) temporary->Remove();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
  const Coordinator coordinator(options);
  options.shell.server_name = "the embedded database";
  return RunShell(coordinator.endpoint().InProcessChannel(), options.shell);
}

int ServerMain(const Options& options) {
  std::latch terminated(1);
  const SignalWatcher watcher({SIGTERM, SIGINT}, [&](int) { terminated.count_down(); });
  Coordinator coordinator(options);
  Announce(coordinator.endpoint());
  // Only now, so that the announcement is the first line that a supervisor reads.
  StartLogging();
  const RosterPtr roster = coordinator.workers_so_far();
  for (const auto& [id, worker] : roster->links) LogGpus(*worker);
  terminated.wait();
  return 0;
}

int WorkerMain(const Options& options) {
  std::stop_source stop;
  const SignalWatcher watcher({SIGTERM, SIGINT}, [&](int) { stop.request_stop(); });
  if (options.parent) {
    WorkerProcess::FollowParent(*options.parent);
  } else {
    StartLogging();
  }
  WorkerOptions resources = WorkerOptionsFor(*options.data, options, 1);
  resources.coordinator_host = options.coordinator->host;
  Worker worker(resources);
  const Endpoint endpoint(options.listen, {MakeWorkerService(worker, worker.memory())});

  const auto joined = [&, first = true]() mutable {
    if (!std::exchange(first, false)) {
      Log(LogLevel::kInfo, "joined again");
    } else if (options.parent) {
      WorkerProcess::TellParentJoined();
    } else {
      Announce(endpoint);
      LogGpus(worker);
    }
  };
  Attend(worker, endpoint.address()->text(), options.coordinator->text(), joined, stop.get_token());
  return 0;
}

int Main(int argc, char** argv) {
  const std::variant<Options, int> parsed = ParseCommandLine(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& options = std::get<Options>(parsed);
  std::signal(SIGPIPE, SIG_IGN);
  if (options.role == Options::Role::kServer) return ServerMain(options);
  return options.role == Options::Role::kWorker ? WorkerMain(options) : ShellMain(options);
}

}  // namespace
}  // namespace cuboid

int main(int argc, char** argv) {
  try {
    return cuboid::Main(argc, argv);
  } catch (const std::exception&) {
    const cuboid::Error error = cuboid::CurrentError();
    std::cerr << "error: " << cuboid::Printable(error.what()) << '\n';
    if (!error.hint().empty()) std::cerr << "hint: " << error.hint() << '\n';
    return cuboid::kExitFailed;
  }
}
