#pragma once

#include <deque>
#include <filesystem>
#include <memory>

#include "server/session/database.h"
#include "tests/unit/server/simulated_link.h"

namespace cuboid {

// The real coordinator and workers, on simulated time, links and disks.
class SimulatedCluster {
 public:
  // One run of the coordinator's process. Whatever still uses it after a crash can do no more.
  struct Coordinator {
    Coordinator(const std::filesystem::path& folder, const DatabaseOptions& options)
        : database(folder, options) {}

    Database database;
    std::shared_ptr<bool> crashed = std::make_shared<bool>();
    int64_t clean_rounds = 0;  // of the replication manager, which left nothing to do
  };

  // `folder` only holds locks and format markers.
  SimulatedCluster(std::filesystem::path folder, SeededRuntime& runtime, int workers, int replicas);
  SimulatedCluster(const SimulatedCluster&) = delete;
  SimulatedCluster& operator=(const SimulatedCluster&) = delete;
  ~SimulatedCluster();

  const std::shared_ptr<Coordinator>& coordinator() const { return coordinator_; }
  Weather& weather() { return weather_; }
  MemoryDisk& catalog_disk() { return catalog_disk_; }
  // Those that are neither dead nor drained.
  std::vector<WorkerId> Running() const;
  Worker& worker(WorkerId id) { return *machines_[id].process; }

  void AddWorker();
  void Start(WorkerId id);
  void Kill(WorkerId id);
  void Freeze(WorkerId id, Runtime::Duration length);
  void Drain(WorkerId id);
  void RestartCoordinator();
  // Waits until all running workers are members, and the replication manager has nothing left to
  // do.
  void AwaitRepair();

 private:
  std::filesystem::path FreeFolder(std::string_view role) const;
  void StartCoordinator();
  // What `KeepAlive` and the membership service do, until the worker or the coordinator ends.
  void KeepAlive(WorkerId id);

  std::filesystem::path folder_;
  SeededRuntime& runtime_;
  int replicas_;
  Weather weather_;
  MemoryDisk catalog_disk_;
  std::deque<Machine> machines_;
  std::shared_ptr<Coordinator> coordinator_;
};

}  // namespace cuboid
