#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "optimizer/expr/node.h"
#include "server/cluster/retry_runner.h"
#include "server/execution/settings.h"

namespace cuboid {

// Lets the matrices that one statement computes outlast a worker.
//
// A checkpoint copies all that are still in use to other workers' memory. In between, the lineage
// log notes the expression that made each, seeds included, so that a lost one can be computed again
// from the last checkpoint. With one replica it does neither.
class LineageLog {
 public:
  using Compute = std::function<std::vector<MatrixPtr>(std::span<const NodePtr>, const Settings&,
                                                       const Attempt&)>;

  LineageLog(int replicas, Compute compute) : replicas_(replicas), compute_(std::move(compute)) {}

  bool enabled() const { return replicas_ > 1; }

  // The expressions, over sources that say where their blocks are now. It first takes a checkpoint,
  // if one is due or a worker has failed.
  std::vector<NodePtr> Prepare(std::span<const NodePtr> expressions, const Attempt& attempt);
  // Of expressions that it has prepared.
  void Record(std::span<const NodePtr> expressions, const Settings& settings,
              std::span<const MatrixPtr> results);
  // Includes a matrix that came from elsewhere in the checkpoints.
  void Watch(const MatrixPtr& matrix);

  // It first computes again what has been lost.
  void Checkpoint(const Attempt& attempt);
  // The matrix itself, or else what was computed in its place.
  MatrixPtr Current(const MatrixPtr& matrix) const;

 private:
  struct Entry {
    // A source that an earlier entry made is hollow: it names the version, and does not keep it.
    std::vector<NodePtr> expressions;
    Settings settings;
    std::vector<VersionId> results;
    std::vector<VersionId> hollow_sources;
  };

  std::map<VersionId, MatrixPtr> InUse();
  void Recompute(const std::map<VersionId, MatrixPtr>& in_use, const Attempt& attempt);
  void Replicate(const Matrix& matrix, const Attempt& attempt) const;

  const int replicas_;
  const Compute compute_;
  std::vector<std::weak_ptr<const Matrix>> watched_;
  std::vector<Entry> entries_;
  std::map<VersionId, size_t> made_by_;
  std::map<VersionId, MatrixPtr> stand_ins_;

  // Of the last checkpoint.
  int64_t generation_ = -1;  // of the cluster view
  int64_t losses_ = 0;
  Runtime::Time next_due_;
};

}  // namespace cuboid
