#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <thread>

#include "app/options.h"
#include "app/worker_process.h"
#include "net/endpoint.h"
#include "server/session/database.h"
#include "worker/worker.h"

namespace cuboid {

// A database with its endpoint and the workers in its folder, all ready for statements.
// The embedded shell and `cuboid server` differ only in whether it listens for others.
class Coordinator {
 public:
  // The options name a data folder. The catalog is by default the one in it. `vacate` is called
  // just before it needs its port.
  explicit Coordinator(
      const Options& options, std::shared_ptr<Catalog> catalog = nullptr,
      const std::function<void()>& vacate = [] {});
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() { Stop(); }

  // Fails the running statements, which change nothing, and ends every call to a worker's process.
  // So a thread that uses the database should be joined after this: it may wait for a frozen one.
  void Stop();

  // Until it is stopped.
  const Endpoint& endpoint() const { return *endpoint_; }
  Database& database() { return database_; }
  ClusterViewPtr workers_so_far() { return database_.membership().SoFar(); }

 private:
  void StartOwnWorker(const Options& options);
  void StartProcesses(const Options& options, int count);

  Database database_;
  std::shared_ptr<Worker> own_worker_;
  std::list<WorkerProcess> processes_;
  std::optional<Endpoint> endpoint_;
  std::jthread expiry_;
  std::jthread replication_;
  std::jthread scrubbing_;
  std::jthread compaction_;
};

}  // namespace cuboid
