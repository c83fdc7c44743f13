#include "server/calculator.h"

#include <algorithm>
#include <utility>

#include "optimizer/algebra.h"
#include "optimizer/planner.h"
#include "optimizer/room.h"
#include "server/download.h"
#include "server/scheduler.h"

namespace cuboid {
namespace {

std::vector<double> PredictPeaks(const Plan& plan, const Roster& roster, Database& database) {
  database.membership().CollectGarbage();
  std::map<WorkerId, Occupancy> occupancy;
  for (const auto& [worker, link] : roster.links) {
    WorkerStatus status = link->Status();
    occupancy[worker] = {status.used_bytes, std::move(status.resident_bytes)};
  }
  return PeakMemoryByStage(plan, occupancy, roster.cluster);
}

bool IsConstant(const NodePtr& node) { return node->As<op::Constant>() != nullptr; }

}  // namespace

RosterPtr Calculator::Workers() const {
  RosterPtr roster = database_.membership().Current();
  roster->RequireWorkers();
  return roster;
}

PlanContext Calculator::ContextOn(const RosterPtr& roster) const {
  const auto disk_bytes = [roster] {
    double bytes = 0;
    for (const auto& [worker, link] : roster->links)
      bytes += static_cast<double>(link->Status().spill_room_bytes);
    return bytes;
  };
  PlanContext context{settings_.planning, roster->cluster, neighbours_(), disk_bytes,
                      cancellation_};
  for (Cluster::Member& worker : context.cluster.workers) {
    if (worker.cards.empty()) continue;
    GpuStatus gpus = roster->links.at(worker.id)->Status().gpus;
    worker.cards = std::move(gpus.cards);
    worker.versions_on_cards = std::move(gpus.versions);
  }
  return context;
}

std::vector<NodePtr> Calculator::Rewrite(std::span<const NodePtr> expressions) {
  std::vector<NodePtr> roots(expressions.begin(), expressions.end());
  if (!settings_.planning.optimize) return Size(roots);
  const NumberSource compute = [this](auto numbers) { return ComputeAll(numbers); };
  for (NodePtr& root : roots) {
    if (root->operands.empty()) continue;
    root = Simplify(ShortenLosses(root, only_explains_ ? nullptr : compute), *this);
    for (LoopInvariants& loop : loops_) {
      if (only_explains_) break;
      root = loop.Hoist(root, Workers()->cluster,
                        [this](const NodePtr& node) { return LeafFor(node); });
    }
  }
  return Size(FoldConstants(roots));
}

// Even with the optimizer off, since a product that is too large must be refused.
std::vector<NodePtr> Calculator::Size(std::span<const NodePtr> expressions) {
  const std::vector<NodePtr> roots = TakeByMultiplying(expressions);
  return SizeSparseProducts(settings_.planning.optimize ? ShareSubexpressions(roots) : roots,
                            *this);
}

NodePtr Calculator::LeafFor(const NodePtr& invariant) {
  const std::vector<NodePtr> sized = Size({&invariant, 1});
  const std::string name = "(" + Describe(*invariant) + ")";
  if (!invariant->is_number) return MakeSource(ComputeAhead(sized.front()), name);
  return MakeConstant(RunNumbers(sized, settings_.planning, /*shown=*/true).front(),
                      /*literal=*/false, name);
}

std::vector<MatrixPtr> Calculator::Run(std::span<const NodePtr> expressions,
                                       const PlanSettings& settings, bool shown) {
  const RosterPtr roster = Workers();
  PlanContext context = ContextOn(roster);
  context.settings = settings;
  const Plan plan = MakePlan(expressions, context);
  shown = shown && explanation_;
  const std::vector<double> peaks =
      shown ? PredictPeaks(plan, *roster, database_) : std::vector<double>();
  PlanOutcome outcome = RunPlan(plan, settings_.flush_denormals, *roster, database_, cancellation_);
  if (shown) explanation_->Add(plan, roster->cluster, peaks, outcome.costs);
  return std::move(outcome.results);
}

std::vector<double> Calculator::RunNumbers(std::span<const NodePtr> numbers,
                                           const PlanSettings& settings, bool shown) {
  std::vector<NodePtr> unknown;
  std::ranges::remove_copy_if(numbers, std::back_inserter(unknown), IsConstant);
  const auto computed = unknown.empty() ? std::vector<MatrixPtr>() : Run(unknown, settings, shown);
  auto next = computed.begin();
  std::vector<double> values;
  for (const NodePtr& number : numbers) {
    double& value = values.emplace_back();
    if (IsConstant(number)) {
      value = number->As<op::Constant>()->value;
    } else {
      DownloadMatrix(*next++, Describe(*number), Workers(), cancellation_)
          ->ReadRegion(Region::Of({1, 1}), {&value, 1});
    }
  }
  return values;
}

std::vector<MatrixPtr> Calculator::Materialize(std::span<const NodePtr> expressions) {
  return Run(Rewrite(expressions), settings_.planning, /*shown=*/true);
}

std::vector<double> Calculator::ComputeAll(std::span<const NodePtr> numbers) {
  return RunNumbers(Rewrite(numbers), settings_.planning, /*shown=*/true);
}

MatrixPtr Calculator::ComputeAhead(const NodePtr& node) {
  return Run({&node, 1}, settings_.planning, /*shown=*/true).front();
}

std::vector<double> Calculator::Probe(std::span<const NodePtr> numbers) {
  return RunNumbers(numbers, {.device = DeviceChoice::kCpu}, /*shown=*/false);
}

void Calculator::Explain(std::span<const NodePtr> expressions) {
  // An error ends the statement, and with it this object.
  only_explains_ = true;
  const std::vector<NodePtr> roots = Rewrite(expressions);
  only_explains_ = false;
  const RosterPtr roster = Workers();
  const Plan plan = MakePlan(roots, ContextOn(roster));
  explanation_->Add(plan, roster->cluster, PredictPeaks(plan, *roster, database_), {});
}

}  // namespace cuboid
