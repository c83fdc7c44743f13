#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "server/cluster/block_locations.h"
#include "server/cluster/cluster_view.h"
#include "server/cluster/runtime.h"
#include "server/cluster/versions.h"
#include "server/cluster/watermark_table.h"
#include "storage/catalog.h"

namespace cuboid {

// Which workers are up, what they hold, and the collection of their garbage. Thread-safe.
class Membership {
 public:
  // A worker that has been silent for `timeout` counts as down.
  Membership(Catalog& catalog, Versions& versions, WatermarkTable& watermarks, Runtime& runtime,
             Runtime::Duration timeout, const Network& network);

  Versions& versions() const { return versions_; }
  WatermarkTable& watermarks() const { return watermarks_; }
  BlockLocations& locations() { return locations_; }
  Runtime& runtime() const { return runtime_; }
  Runtime::Duration timeout() const { return timeout_; }

  WorkerIdentity Enroll();
  // Up or down.
  WorkerId enrolled() const { return catalog_.worker_count(); }
  // Throws if the worker belongs to another database.
  void RequireOwn(const WorkerIdentity& identity) const;

  // Deletes what the worker holds that nothing names, and starts to use it.
  // Throws instead if it belongs to another database, if `link` leads to another worker, if another
  // process is up under its number, or if its folder or the catalog is an old copy.
  void Admit(const WorkerIdentity& identity, const std::string& address,
             const std::shared_ptr<WorkerLink>& link);
  // Does nothing if the worker has been admitted again since, by another link.
  void Dismiss(WorkerId worker, const std::shared_ptr<WorkerLink>& link);

  // Just after a start, it gives the enrolled workers a moment to come back.
  ClusterViewPtr Current() const;
  // The same without waiting.
  ClusterViewPtr SoFar() const;
  // Those that are down, but not for so long that their copies should be made again.
  std::set<WorkerId> Awaited() const;

  // Whether it is up, and that is its link.
  bool IsAdmittedBy(WorkerId worker, const std::shared_ptr<WorkerLink>& link) const;
  // The worker has made the objects of a request durable. Throws unless that is still its link.
  void NoteWritten(WorkerId worker, const std::shared_ptr<WorkerLink>& link,
                   SequenceNumber sequence);
  // Tells those of a commit's holders that are up of it; the others learn of it when they join.
  // It throws nothing.
  void Confirm(SequenceNumber commit, Holders holders, const CancellationPoint& cancellation) const;
  // As `BlockLocations::Lose`.
  bool Lose(const ObjectRef& copy);

  // What a worker's threads did in a stage, and in how much of their time together.
  struct Throughput {
    double flops = 0;
    double seconds = 0;
  };
  // Corrects the workers' speeds by how they compare in one stage; the more, the longer it took.
  void NoteThroughputs(const std::map<WorkerId, Throughput>& throughputs);

  // The steps of draining a worker that is up. First it takes no new copies, for as long as this is
  // repeated; then no new work; and at last it is no member any more.
  void KeepDraining(WorkerId worker);
  void StopComputing(WorkerId worker);
  void ResumeComputing(const Cluster::Member& worker);  // unless it has left or been admitted since
  void Retire(WorkerId worker);
  void EndForsakenDrains();
  std::set<WorkerId> Retired() const;

  // Has the workers delete the versions that have been released. It throws nothing.
  void CollectGarbage(const CancellationPoint& cancellation = [] {});
  // Likewise, unless they are few and small: the call would double the time of a small statement.
  void CollectLargeGarbage(const CancellationPoint& cancellation,
                           int64_t bytes = kSmallMatrixBytes);
  // The same versions, for a caller that tells all workers itself, or else puts them back.
  std::vector<VersionId> TakeGarbage();
  // Has a worker delete all that is in no use: what it was not told of, or got too late.
  // Throws instead once any worker has proved the catalog old.
  void CollectOrphans(WorkerLink& link) const;

 private:
  struct Record {
    uint64_t incarnation = 0;
    std::string processor;
    double core_share = 1;
    double pace = 1;               // its speed at work, over what those two promise
    Runtime::Time left;            // when it last did
    Runtime::Time asked_to_drain;  // likewise
  };

  void RequireNoTwin(WorkerId worker, uint64_t incarnation) const;
  // A copy of the cluster view to change, which has become the current one.
  ClusterView& EditLocked(bool same_workers = false);
  void WithdrawLocked(WorkerId worker, bool entirely);
  double SpeedLocked(WorkerId worker) const;

  Catalog& catalog_;
  Versions& versions_;
  WatermarkTable& watermarks_;
  Runtime& runtime_;
  const Runtime::Duration timeout_;
  const Runtime::Time start_;
  BlockLocations locations_;

  mutable std::mutex mutex_;
  ClusterViewPtr view_;
  std::set<WorkerId> retired_;
  const WorkerId expected_;
  std::map<WorkerId, Record> records_;
  std::map<std::string, double> speeds_;  // by processor
};

}  // namespace cuboid
