#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/thread_pool.h"
#include "net/fence.h"
#include "net/worker_link.h"
#include "storage/block_store.h"
#include "storage/buffer_pool.h"
#include "worker/gpus.h"
#include "worker/relay_station.h"
#include "worker/tile_quota.h"

namespace cuboid {

using Connector = std::function<std::shared_ptr<WorkerLink>(const std::string& address)>;

struct WorkerOptions {
  std::filesystem::path folder;
  int64_t memory_bytes = 0;
  int threads = 1;
  double core_share = 1;  // that a quota leaves each thread

  std::optional<gpu::Options> gpus;
  Credentials credentials;
  // Called if its files are too damaged to store more. It should end the worker, so that others
  // take its place.
  std::function<void(const Error&)> on_damage;
  // What a simulation replaces. Other workers are by default reached over gRPC.
  StoreOpener open_store = OpenRocksDb;
  Connector connect;
  CachedThreadPool* fetch_threads = &CachedThreadPool::Shared();
  std::chrono::milliseconds patience = kCancellationInterval;  // of a real wait for a relay
};

// Holds objects and runs tasks. Every error that it raises says which worker it is.
class Worker final : public WorkerLink {
 public:
  explicit Worker(const WorkerOptions& options);

  // Empty for a new folder, which must be enrolled before the worker is used.
  std::optional<WorkerIdentity> identity() const { return disk_.identity(); }
  void Enroll(const WorkerIdentity& identity);
  // Obeys the coordinator of this epoch from now on, which it reaches at `host`. Throws if it has
  // followed a newer one.
  void Follow(uint64_t epoch, const std::string& host);
  const Fence& fence() const { return fence_; }

  MemoryPool& memory() { return memory_; }
  const Credentials& credentials() const { return credentials_; }

  BatchReport Run(const TaskBatch& batch, const CancellationPoint& cancellation) override;
  std::optional<BatchProgress> TruncateBatch(VersionId output, int64_t tiles,
                                             const CancellationPoint& cancellation) override;
  void OpenRoutes(const Routes& routes, const CancellationPoint& cancellation) override;
  int64_t CloseRoutes(VersionId version, const CancellationPoint& cancellation) override;
  ImportReport Import(const ImportStep& step, const CancellationPoint& cancellation) override;
  void Put(const ObjectId& id, std::span<const std::byte> bytes,
           const CancellationPoint& cancellation) override;
  Buffer Get(const ObjectId& id, Range rows, MemoryPool& pool,
             const CancellationPoint& cancellation) override;
  void Replicate(const ReplicateRequest& request, const CancellationPoint& cancellation) override;
  void Confirm(SequenceNumber commit, const CancellationPoint& cancellation) override;
  void Drop(std::span<const VersionId> versions, const CancellationPoint& cancellation) override;
  void Retain(std::span<const VersionId> versions, VersionId next) override;
  Inventory List() override;
  void Discard(std::span<const ObjectId> objects, SequenceNumber sequence) override;
  CheckReport Check(const CheckRequest& request, const CancellationPoint& cancellation) override;
  void OpenGpus(const CancellationPoint& /*cancellation*/) override { gpus_.Open(); }
  WorkerStatus Status(const CancellationPoint& cancellation) override;

 private:
  void Execute(const TaskBatch& batch, const ExecutionContext& context, BatchReport& report);
  void Store(const ReplicateRequest& request, const CancellationPoint& cancellation);
  Buffer Fetch(const ObjectRef& object, const Peers& peers, const CancellationPoint& cancellation);
  // Likewise, for an object that is no block.
  Buffer FetchBytes(const ObjectRef& object, const Peers& peers,
                    const CancellationPoint& cancellation);
  Buffer FindOwn(const ObjectId& id);
  Block FindOwnBlock(const ObjectId& id);
  bool Erase(VersionId version);
  void DropGarbage(std::span<const VersionId> versions);
  void Reclaim();
  std::shared_ptr<WorkerLink> LinkTo(WorkerId worker, const Peers& peers);
  void ForgetLink(WorkerId worker);
  template <typename Body>
  decltype(auto) Signed(const Body& body) const;

  Fence fence_;
  const Credentials credentials_;
  const std::function<void(const Error&)> on_damage_;
  const Connector connect_;
  const std::string processor_;
  const double flops_per_second_;
  const double core_share_;
  MemoryPool memory_;
  BlockStore disk_;
  BufferPool objects_;
  RelayStation relays_;
  Gpus gpus_;
  ThreadPool threads_;
  CachedThreadPool* const fetch_threads_;
  std::atomic<WorkerId> id_;
  std::atomic<int> running_batches_ = 0;
  std::atomic<int64_t> tasks_ = 0;
  std::atomic<int64_t> received_bytes_ = 0;
  std::atomic<int64_t> sent_bytes_ = 0;
  const uint64_t incarnation_;

  std::mutex quotas_mutex_;
  std::map<VersionId, TileQuota*> quotas_;  // of the running batches that yield

  std::mutex discard_mutex_;
  SequenceNumber latest_replication_ = 0;

  std::mutex links_mutex_;
  std::string coordinator_host_ = "127.0.0.1";
  std::map<WorkerId, std::pair<std::string, std::shared_ptr<WorkerLink>>>
      links_;  // with their addresses
};

}  // namespace cuboid
