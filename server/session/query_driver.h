#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/cancellation.h"
#include "core/data/matrix_source.h"
#include "optimizer/lower/plan_cache.h"
#include "optimizer/rewrites/loop_invariants.h"
#include "optimizer/rewrites/rewrite.h"
#include "server/execution/explanation.h"
#include "server/execution/lineage_log.h"
#include "server/execution/scheduler.h"
#include "server/execution/settings.h"
#include "server/session/database.h"
#include "server/session/delta_reader.h"

namespace cuboid {

// Takes one statement's expressions through the rewrites, the planner and the scheduler. If a
// worker fails, the plan is made again for the others.
class QueryDriver final : public SubqueryRunner {
 public:
  // While one exists, what is invariant in its loop is computed once, and its body is planned once.
  class Loop {
   public:
    Loop(QueryDriver& driver, const syntax::Body& body, const std::string& counter = {});
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    void NextIteration() { invariants_.NextIteration(); }

   private:
    QueryDriver& driver_;
    LoopInvariants& invariants_;
  };

  // Exchanges the loops that are running for others: a procedure's names are not its caller's.
  void SwapLoops(std::list<LoopInvariants>& loops) { loops_.swap(loops); }

  // `neighbours` is for the planner. The references must outlive it.
  QueryDriver(Database& database, const Settings& settings, const CancellationPoint& cancellation,
              PlanContext::Neighbours neighbours);

  // Plans and computes the expressions together.
  std::vector<MatrixPtr> Materialize(std::span<const NodePtr> expressions);
  // Likewise, for 1×1 expressions.
  std::vector<double> ComputeAll(std::span<const NodePtr> numbers) override;
  // Reads the matrix's blocks as `from_worker` does, but a small result of the last plan is here.
  ObjectReader ReaderOf(const Matrix& matrix, ObjectReader from_worker) const;
  // Only adds the plan for what `bind` gives to the explanation. Meanwhile it `only_plans`.
  void Explain(const std::function<std::vector<NodePtr>()>& bind);
  // While there is one, every plan and its actual cost are added to it.
  std::optional<Explanation>& explanation() { return explanation_; }

  const Settings& settings() const { return settings_; }
  const RetryRunner& retry_runner() const { return retry_runner_; }
  // Has checkpoints include a matrix that was not computed here.
  void Watch(const MatrixPtr& matrix) { lineage_.Watch(matrix); }
  // From then on, the matrices that are in use can be read without computing anything again.
  void Checkpoint();
  void Checkpoint(const Attempt& attempt) {
    if (lineage_.enabled()) lineage_.Checkpoint(attempt);
  }
  // The matrix itself, or else what was computed in its place when it was lost.
  MatrixPtr Current(const MatrixPtr& matrix) const { return lineage_.Current(matrix); }

  // The same cells, all in blocks.
  MatrixPtr Merged(const MatrixPtr& matrix, const std::string& name) {
    return deltas_.Merged(matrix, name);
  }

  // Throws if none is up.
  ClusterViewPtr Workers() const;
  PlanContext ContextOn(const ClusterViewPtr& view) const;
  // Tells whether it opened any, so that the plan has to be made again.
  bool OpenGpusFor(const Plan& plan, const PlanContext& context, const ClusterView& view);

  // For the rewrites.
  bool only_plans() const override { return only_plans_; }
  MatrixPtr ComputeAhead(const NodePtr& node) override;
  std::vector<double> Probe(std::span<const NodePtr> numbers) override;

 private:
  std::vector<NodePtr> Rewrite(std::span<const NodePtr> written, bool shortens_losses = true);
  // For expressions that are computed, even if the statement is only planned.
  std::vector<NodePtr> RewriteToRun(std::span<const NodePtr> expressions);
  std::vector<NodePtr> Size(std::span<const NodePtr> expressions);
  NodePtr LeafFor(const NodePtr& invariant);
  // These take the expressions as they stand.
  std::vector<MatrixPtr> Execute(std::span<const NodePtr> expressions, const Settings& settings,
                                 bool shown, const Attempt& attempt);
  Settings SettingsWith(const PlanSettings& planning) const;
  std::vector<MatrixPtr> Run(std::span<const NodePtr> expressions, const PlanSettings& settings,
                             bool shown);
  std::vector<double> RunNumbers(std::span<const NodePtr> numbers, const PlanSettings& settings,
                                 bool shown);

  Database& database_;
  const Settings& settings_;
  const CancellationPoint& cancellation_;
  PlanContext::Neighbours neighbours_;
  RetryRunner retry_runner_;
  LineageLog lineage_;
  DeltaReader deltas_;
  std::list<LoopInvariants> loops_;  // the outermost first
  std::optional<Explanation> explanation_;
  OnlyBlocks only_blocks_;  // of the last plan
  bool only_plans_ = false;

  int loop_depth_ = 0;  // with the loops of the procedures' callers
  PlanCache plans_;
  ClusterViewPtr plans_view_;  // that those were made for
};

}  // namespace cuboid
