#include <csignal>
#include <exception>
#include <iostream>
#include <latch>
#include <optional>
#include <stop_token>
#include <utility>

#include <unistd.h>
#include <future>
#include <thread>
#include "app/coordinator.h"
#include "app/logging.h"
#include "app/options.h"
#include "app/resources.h"
#include "app/signal_watcher.h"
#include "core/error.h"
#include "core/finally.h"
#include "core/format.h"
#include "core/log.h"
#include "core/temporary_folder.h"
#include "core/text.h"
#include "net/channel.h"
#include "net/worker_service.h"
#include "server/status/status_server.h"
#include "worker/attendance.h"

namespace cuboid {
namespace {

void Announce(const Endpoint& endpoint) {
  std::cerr << "listening on " + endpoint.address()->text() + "\n";
}

void LogGpus(WorkerLink& worker) {
  const WorkerStatus status = worker.Status([] {});
  Log(LogLevel::kInfo,
      Format("worker {}'s GPUs: {}", status.identity.worker, status.gpus.Describe()));
}

std::unique_ptr<TemporaryFolder> TemporaryUnlessGiven(Options& options) {
  if (options.data) return nullptr;
  auto folder = std::make_unique<TemporaryFolder>();
  options.data = folder->path();
  options.temporary = true;
  return folder;
}

// Standard input closes however the program at its other end does.
void EndWithStandardInput(const Options& options) {
  std::thread([temporary = options.temporary ? *options.data : std::filesystem::path()] {
    constexpr std::chrono::seconds kGrace(2);
    for (char ignored = 0; TEMP_FAILURE_RETRY(read(STDIN_FILENO, &ignored, 1)) > 0;) {
    }
    kill(getpid(), SIGTERM);
    // A statement may take long to stop, and being killed loses no stored data.
    std::this_thread::sleep_for(kGrace);
    std::error_code ignored;
    std::filesystem::remove_all(temporary, ignored);
    std::_Exit(0);
  }).detach();
}

int ShellMain(Options options) {
  if (options.coordinator) {
    options.shell.server_name = options.coordinator->text();
    options.shell.greeting = Format("Cuboid " CUBOID_VERSION ", on {}.", options.shell.server_name);
    return RunShell(OpenChannel(options.shell.server_name, options.credentials, Caller::kClient),
                    options.shell);
  }
  options.shell.greeting =
      Format("Cuboid " CUBOID_VERSION ", on {}.",
             options.data ? Printable(options.data->string()) : "a temporary database");
  const std::unique_ptr<TemporaryFolder> temporary = TemporaryUnlessGiven(options);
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

int ServerMain(Options options) {
  const std::unique_ptr<TemporaryFolder> temporary = TemporaryUnlessGiven(options);
  std::latch terminated(1);
  const SignalWatcher watcher({SIGTERM, SIGINT}, [&](int) { terminated.count_down(); });
  if (options.serves_parent) EndWithStandardInput(options);
  std::optional<Logging> logging;
  Coordinator coordinator(options);
  std::optional<StatusServer> status;
  if (options.http) status.emplace(coordinator.database(), *options.http, options.credentials);
  Announce(coordinator.endpoint());
  if (status) std::cerr << "status page on " + status->url() + "\n";
  // Only now, so that the announcement is the first line that a supervisor reads.
  if (!options.serves_parent) logging.emplace(options.log_format);
  for (const auto& [id, worker] : std::map(coordinator.workers_so_far()->links)) LogGpus(*worker);
  terminated.wait();
  Log(LogLevel::kInfo, "shutting down");
  if (status && !status->Stop(std::chrono::seconds(2))) {
    // A request waits for a worker that is frozen, and ending at once loses no stored data.
    logging.reset();
    if (temporary) temporary->Remove();
    std::_Exit(0);
  }
  return 0;
}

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
    const bool done =
        Drain(*drained, options.coordinator->text(), options.credentials, stop.get_token());
    Log(LogLevel::kInfo, Format("worker {} {}", drained->worker, done ? "is empty" : "stays"));
    return done ? 0 : kExitFailed;
  };
  if (options.drain && DataFolder::IsInUse(*options.data)) return drain();

  WorkerOptions resources = WorkerOptionsFor(*options.data, options, 1);
  resources.coordinator_host = options.coordinator->host;
  Worker worker(resources);
  const Endpoint endpoint(options.listen, options.credentials,
                          {MakeWorkerService(worker, worker.memory(), options.credentials)});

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
    Attend(worker, endpoint.address()->text(), options.coordinator->text(), joined,
           stop.get_token());
  } catch (const std::exception&) {
    stop.request_stop();
    throw;
  }
  return draining.valid() ? draining.get() : options.drain ? kExitFailed : 0;
}

int Main(int argc, char** argv) {
  const std::variant<Options, int> parsed = ParseCommandLine(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& options = std::get<Options>(parsed);
  if (options.role == Options::Role::kSimulate) {
    PrintEstimates(options.simulation, options.shell.format);
    return std::cout ? 0 : kExitFailed;
  }
  std::signal(SIGPIPE, SIG_IGN);
  PrepareGrpc();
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
