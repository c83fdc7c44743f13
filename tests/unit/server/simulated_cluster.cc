#include "tests/unit/server/simulated_cluster.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/string_format.h"
#include "server/catalog/replication_manager.h"
#include "server/changes/compactor.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr auto kWorkerTimeout = 2s;

void ThrowIf(bool gone) {
  if (gone) throw Error(ErrorCode::kUnavailable, "the connection has ended").Transient();
}

}  // namespace

SimulatedCluster::SimulatedCluster(std::filesystem::path folder, SeededRuntime& runtime,
                                   int workers, int replicas)
    : folder_(std::move(folder)), runtime_(runtime), replicas_(replicas), weather_{runtime} {
  StartCoordinator();
  for (int n = 0; n < workers; ++n) AddWorker();
  AwaitRepair();
}

SimulatedCluster::~SimulatedCluster() {
  *coordinator_->crashed = true;
  runtime_.AwaitAll();
}

std::filesystem::path SimulatedCluster::FreeFolder(std::string_view role) const {
  for (int n = 0;; ++n) {
    std::filesystem::path folder = folder_ / Format("{}{}", role, n);
    if (!std::filesystem::exists(folder) || !DataFolder::IsInUse(folder)) return folder;
  }
}

std::vector<WorkerId> SimulatedCluster::Running() const {
  std::vector<WorkerId> running;
  for (WorkerId id = 0; id < std::ssize(machines_); ++id) {
    if (machines_[id].process) running.push_back(id);
  }
  return running;
}

void SimulatedCluster::StartCoordinator() {
  coordinator_ = std::make_shared<Coordinator>(
      FreeFolder("coordinator"),
      DatabaseOptions{.replicas = replicas_,
                      .worker_timeout = kWorkerTimeout,
                      .catalog = std::make_shared<Catalog>(LocalRecords(catalog_disk_.Open())),
                      .runtime = &runtime_});
  runtime_.Spawn(0s, [this, coordinator = coordinator_] {
    ReplicationManager replication(coordinator->database.membership(),
                                   coordinator->database.matrices());
    for (; !*coordinator->crashed; runtime_.Sleep(runtime_.UpTo(1s)))
      coordinator->clean_rounds +=
          replication.Round([&] { ThrowIf(*coordinator->crashed); }) ? 1 : 0;
  });
  runtime_.Spawn(0s, [this, coordinator = coordinator_] {
    Compactor compactor(coordinator->database);
    for (; !*coordinator->crashed; runtime_.Sleep(runtime_.UpTo(3s)))
      compactor.Round([&] { ThrowIf(*coordinator->crashed); });
  });
}

void SimulatedCluster::RestartCoordinator() {
  *coordinator_->crashed = true;
  catalog_disk_.Crash();
  StartCoordinator();
  for (const WorkerId id : Running()) KeepAlive(id);
}

void SimulatedCluster::AddWorker() {
  machines_.emplace_back();
  Start(static_cast<WorkerId>(machines_.size()) - 1);
}

void SimulatedCluster::Start(WorkerId id) {
  Machine& machine = machines_[id];
  const auto self = std::make_shared<std::weak_ptr<Worker>>();
  const auto connect = [this, &machine, self](const std::string& address) {
    return Connect(machines_[std::stoi(address.substr(address.find(':') + 1)) - 1], weather_,
                   [&machine, self] { ThrowIf(machine.process != self->lock()); });
  };
  *self = machine.process = std::make_shared<Worker>(
      WorkerOptions{.folder = FreeFolder("worker"),
                    .memory_bytes = 1 << 30,
                    .open_store = [&](const std::filesystem::path&) { return machine.disk.Open(); },
                    .connect = connect,
                    .fetch_threads = nullptr,
                    .patience = 0ms});
  if (!machine.process->identity())
    machine.process->Enroll(coordinator_->database.membership().Enroll());
  KeepAlive(id);
}

void SimulatedCluster::KeepAlive(WorkerId id) {
  Machine& machine = machines_[id];
  runtime_.Spawn(runtime_.UpTo(500ms), [this, id, &machine, coordinator = coordinator_,
                                        process = machine.process] {
    Membership& membership = coordinator->database.membership();
    const auto lasts = [&] { return machine.process == process && !*coordinator->crashed; };
    for (; lasts(); runtime_.Sleep(100ms)) {
      if (machine.frozen) continue;
      const auto given_up = std::make_shared<bool>();
      const auto link = Connect(machine, weather_, [given_up, crashed = coordinator->crashed] {
        ThrowIf(*given_up || *crashed);
      });
      try {
        membership.Admit(*process->identity(), Format("machine:{}", id + 1), link);
      } catch (const Error& error) {
        if (!error.transient() && lasts()) throw;
        continue;
      }
      for (Runtime::Time heard = runtime_.Now(); lasts() && runtime_.Now() < heard + kWorkerTimeout;
           runtime_.Sleep(500ms)) {
        if (!machine.frozen) heard = runtime_.Now();
        if (membership.Retired().contains(id)) Kill(id);
      }
      membership.Dismiss(id, link);
      *given_up = true;
    }
  });
}

void SimulatedCluster::Kill(WorkerId id) {
  machines_[id].process = nullptr;
  machines_[id].disk.Crash();
}

void SimulatedCluster::Freeze(WorkerId id, Runtime::Duration length) {
  machines_[id].frozen = true;
  runtime_.Sleep(length);
  machines_[id].frozen = false;
}

void SimulatedCluster::Drain(WorkerId id) {
  runtime_.Await([&] {
    coordinator_->database.membership().KeepDraining(id);
    return !machines_[id].process;
  });
}

void SimulatedCluster::AwaitRepair() {
  runtime_.Sleep(1s);  // a worker that has just ended is still a member
  runtime_.Await(
      [&] { return coordinator_->database.membership().SoFar()->ReplicaTargets() == Running(); });
  runtime_.Await([&, enough = coordinator_->clean_rounds + 2] {
    return coordinator_->clean_rounds >= enough;
  });
}

}  // namespace cuboid
