#include "server/session/query_driver.h"

#include <algorithm>
#include <utility>

#include "optimizer/cost/resource_limits.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/lower/planner.h"
#include "server/transfer/download.h"

namespace cuboid {
namespace {

std::vector<double> PredictPeaks(const Plan& plan, const Attempt& attempt) {
  const Roster& roster = *attempt.roster();
  attempt.membership().CollectGarbage(attempt.cancellation());
  std::map<WorkerId, Occupancy> occupancy;
  for (const auto& [worker, link] : roster.links) {
    WorkerStatus status = link->Status(attempt.cancellation());
    occupancy[worker] = {status.used_bytes, std::move(status.resident_bytes)};
  }
  return PeakMemoryByStage(plan, occupancy, roster.cluster);
}

}  // namespace

Calculator::Calculator(Database& database, const Settings& settings,
                       const CancellationPoint& cancellation,
                       std::function<std::vector<MatrixPtr>()> neighbours)
    : database_(database),
      settings_(settings),
      cancellation_(cancellation),
      neighbours_(std::move(neighbours)),
      liaison_(database.membership(), cancellation),
      journal_(database.matrices().replicas(),
               [this](auto expressions, const Settings& then, const Attempt& attempt) {
                 return Execute(expressions, then, /*shown=*/false, attempt);
               }) {}

void Calculator::Checkpoint() {
  // Without workers there is nothing to save, and SHOW or DROP should still work.
  if (!journal_.enabled() || database_.membership().SoFar()->cluster.size() == 0) return;
  liaison_.Retry([&](const Attempt& attempt) { journal_.Checkpoint(attempt); });
}

RosterPtr Calculator::Workers() const {
  RosterPtr roster = database_.membership().Current();
  roster->RequireWorkers();
  return roster;
}

PlanContext Calculator::ContextOn(const RosterPtr& roster) const {
  const auto disk_bytes = [this, roster] {
    double bytes = 0;
    for (const auto& [worker, link] : roster->links)
      bytes += static_cast<double>(link->Status(cancellation_).spill_room_bytes);
    return bytes;
  };
  PlanContext context{settings_.planning, roster->cluster, neighbours_(), disk_bytes,
                      cancellation_};
  for (Cluster::Member& worker : context.cluster.workers) {
    if (worker.cards.empty()) continue;
    GpuStatus gpus = roster->links.at(worker.id)->Status(cancellation_).gpus;
    worker.cards = std::move(gpus.cards);
    worker.versions_on_cards = std::move(gpus.versions);
  }
  return context;
}

std::vector<NodePtr> Calculator::Rewrite(std::span<const NodePtr> expressions,
                                         bool shortens_losses) {
  if (!settings_.planning.optimize) return Size(expressions);
  // Under one node, which no rewrite changes, so that what they share is rewritten once.
  NodePtr all = Seal({.op = op::Stack{}, .operands = {expressions.begin(), expressions.end()}});
  const NumberSource compute = [this](auto numbers) {
    return RunNumbers(Rewrite(numbers, /*shortens_losses=*/false), settings_.planning,
                      /*shown=*/true);
  };
  if (shortens_losses) all = ShortenLosses(all, only_explains_ ? nullptr : compute);
  all = Simplify(all, *this);
  for (LoopInvariants& loop : loops_) {
    if (only_explains_ || all->depth <= 1) break;
    all =
        loop.Hoist(all, Workers()->cluster, [this](const NodePtr& node) { return LeafFor(node); });
  }
  return Size(FoldConstants(all->operands));
}

// Even with the optimizer off, since a product that is too large must be refused.
std::vector<NodePtr> Calculator::Size(std::span<const NodePtr> expressions) {
  const std::vector<NodePtr> roots = TakeByMultiplying(expressions);
  return SizeSparseProducts(settings_.planning.optimize ? ShareSubexpressions(roots) : roots,
                            *this);
}

NodePtr Calculator::LeafFor(const NodePtr& invariant) {
  const std::vector<NodePtr> sized = Size({&invariant, 1});
  const std::string name = NameFor(*invariant);
  if (!invariant->is_number) return MakeSource(ComputeAhead(sized.front()), name);
  return MakeConstant(RunNumbers(sized, settings_.planning, /*shown=*/true).front(), name);
}

Settings Calculator::SettingsWith(const PlanSettings& planning) const {
  Settings settings = settings_;
  settings.planning = planning;
  return settings;
}

std::vector<MatrixPtr> Calculator::Execute(std::span<const NodePtr> expressions,
                                           const Settings& settings, bool shown,
                                           const Attempt& attempt) {
  PlanContext context = ContextOn(attempt.roster());
  context.settings = settings.planning;
  const Plan plan = MakePlan(expressions, context);
  shown = shown && explanation_;
  const std::vector<double> peaks = shown ? PredictPeaks(plan, attempt) : std::vector<double>();
  PlanOutcome outcome = RunPlan(plan, settings.flush_denormals, database_.memory(), attempt);
  if (shown) explanation_->Add(plan, attempt.roster()->cluster, peaks, outcome.costs);
  only_blocks_ = std::move(outcome.only_blocks);
  return std::move(outcome.results);
}

std::unique_ptr<MatrixSource> Calculator::Download(const MatrixPtr& matrix,
                                                   ObjectReader read) const {
  const auto at_hand = matrix->blocks.size() == 1
                           ? only_blocks_.find(matrix->blocks.front().object.id)
                           : only_blocks_.end();
  if (at_hand != only_blocks_.end()) {  // it is slight, and so never read in strips
    read = [id = at_hand->first, bytes = at_hand->second, from_worker = std::move(read)](
               const PlacedObject& object, Range rows, MemoryPool& pool) {
      return object.id == id ? pool.Copy(bytes) : from_worker(object, rows, pool);
    };
  }
  return DownloadMatrix(matrix, std::move(read), cancellation_);
}

std::vector<MatrixPtr> Calculator::Run(std::span<const NodePtr> expressions,
                                       const PlanSettings& settings, bool shown) {
  return liaison_.Retry([&](const Attempt& attempt) {
    const std::vector<NodePtr> prepared = journal_.Prepare(expressions, attempt);
    std::vector<MatrixPtr> results = Execute(prepared, SettingsWith(settings), shown, attempt);
    journal_.Record(prepared, SettingsWith(settings), results);
    return results;
  });
}

std::vector<double> Calculator::RunNumbers(std::span<const NodePtr> numbers,
                                           const PlanSettings& settings, bool shown) {
  std::vector<double> values(numbers.size());
  std::vector<NodePtr> unknown;
  std::vector<double*> places;
  for (size_t n = 0; n < numbers.size(); ++n) {
    if (const auto* constant = numbers[n]->As<op::Constant>()) {
      values[n] = constant->value;
    } else {
      unknown.push_back(numbers[n]);
      places.push_back(&values[n]);
    }
  }
  if (unknown.empty()) return values;
  liaison_.Retry([&](const Attempt& attempt) {
    const std::vector<MatrixPtr> results =
        Execute(journal_.Prepare(unknown, attempt), SettingsWith(settings), shown, attempt);
    for (size_t n = 0; n < results.size(); ++n) {
      const ObjectReader read = [&](const PlacedObject& object, Range rows, MemoryPool& pool) {
        return attempt.Get(object, rows, Describe(*unknown[n]), pool);
      };
      Download(results[n], read)->ReadRegion(Region::Of({1, 1}), {places[n], 1});
    }
  });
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
  liaison_.Retry([&](const Attempt& attempt) {
    const Plan plan = MakePlan(journal_.Prepare(roots, attempt), ContextOn(attempt.roster()));
    explanation_->Add(plan, attempt.roster()->cluster, PredictPeaks(plan, attempt), {});
  });
}

}  // namespace cuboid
