#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <stop_token>
#include <string>

#include "server/catalog/matrix_store.h"
#include "server/catalog/object_walk.h"
#include "server/cluster/rebalance.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

// Keeps stored matrices where they belong. It replaces copies that are lost or damaged, gives new
// workers their share, empties those that are draining, and deletes what is left over.
// For one thread.
class ReplicationManager {
 public:
  // The references must outlive it.
  ReplicationManager(Membership& membership, MatrixStore& store)
      : membership_(membership), store_(store) {}

  // Makes rounds, as they are called for, until `stop`.
  void Serve(const std::stop_token& stop);
  // Does what can be done now, and tells whether that was all. It throws nothing.
  bool Round(const CancellationPoint& cancellation);

 private:
  using Kept = std::map<ObjectId, Holders>;
  using Homes = std::map<ObjectId, WorkerId>;  // of the blocks that are to move

  bool TryRound(const Attempt& attempt, const CancellationPoint& cancellation);
  // These copy objects to their destinations, and note those in `kept`.
  bool CopyAll(const Attempt& attempt, const Sites& sites, bool rebalance, Kept& kept);
  bool CopyHistory(const std::string& name, const History& history, const Sites& sites,
                   const Attempt& attempt, Kept& kept);
  void Copy(const std::string& name, std::span<const StoredPtr> versions, ObjectWalk& walk,
            const Homes& homes, const Sites& sites, const Attempt& attempt, Kept& kept);
  // Tells whether `work` succeeded. It throws only if that was cancelled.
  bool Try(const std::function<void()>& work);
  void DeleteStrays(WorkerId worker, std::vector<ObjectId> held,
                    const MatrixStore::Contents& contents, const Attempt& attempt,
                    const std::function<void()>& deleting);
  void FinishDraining(WorkerId worker, const ClusterView& before,
                      const CancellationPoint& cancellation);
  void Complain(const Error& error);

  Membership& membership_;
  MatrixStore& store_;
  int64_t balanced_for_ = -1;                   // a generation of the cluster view
  std::map<VersionId, int64_t> copies_wanted_;  // the most that any matrix which shares it wants
  std::string last_complaint_;
};

}  // namespace cuboid
