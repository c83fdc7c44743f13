#include "server/session/query_driver.h"

#include <algorithm>
#include <utility>

#include "core/base/finally.h"
#include "core/device/gpu_programs.h"
#include "optimizer/cost/resource_limits.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/lower/planner.h"
#include "server/transfer/download.h"

namespace cuboid {
namespace {

constexpr double kSecondsToOpenGpus = 1;
constexpr double kShortestStageForGpus = 1e-3;

std::vector<double> PredictPeaks(const Plan& plan, const Attempt& attempt) {
  const ClusterView& view = *attempt.view();
  attempt.membership().CollectGarbage(attempt.cancellation());
  std::map<WorkerId, Occupancy> occupancy;
  for (const auto& [worker, link] : view.links) {
    WorkerStatus status = link->Status(attempt.cancellation());
    occupancy[worker] = {status.used_bytes, std::move(status.resident_bytes)};
  }
  return PeakMemoryByStage(plan, occupancy, view.cluster);
}

}  // namespace

QueryDriver::Loop::Loop(QueryDriver& driver, const syntax::Body& body, const std::string& counter)
    : driver_(driver), invariants_(driver.loops_.emplace_back(body, counter)) {
  ++driver_.loop_depth_;
}

QueryDriver::Loop::~Loop() {
  driver_.loops_.pop_back();
  if (--driver_.loop_depth_ == 0) driver_.plans_.Clear();
}

QueryDriver::QueryDriver(Database& database, const Settings& settings,
                         const CancellationPoint& cancellation, PlanContext::Neighbours neighbours)
    : database_(database),
      settings_(settings),
      cancellation_(cancellation),
      neighbours_(std::move(neighbours)),
      retry_runner_(database.membership(), cancellation),
      lineage_(database.matrices().replicas(),
               [this](auto expressions, const Settings& then, const Attempt& attempt) {
                 return Execute(expressions, then, /*shown=*/false, attempt);
               }),
      deltas_(database, *this) {}

void QueryDriver::Checkpoint() {
  // Without workers there is nothing to save, and SHOW or DROP should still work.
  if (!lineage_.enabled() || database_.membership().SoFar()->cluster.size() == 0) return;
  retry_runner_.Retry([&](const Attempt& attempt) { lineage_.Checkpoint(attempt); });
}

ClusterViewPtr QueryDriver::Workers() const {
  ClusterViewPtr view = database_.membership().Current();
  view->RequireWorkers();
  return view;
}

PlanContext QueryDriver::ContextOn(const ClusterViewPtr& view) const {
  const auto disk_bytes = [this, view] {
    double bytes = 0;
    for (const auto& [worker, link] : view->links)
      bytes += static_cast<double>(link->Status(cancellation_).spill_room_bytes);
    return bytes;
  };
  PlanContext context{settings_.planning, view->cluster, neighbours_, disk_bytes, cancellation_};
  context.in_loop = loop_depth_ > 0;
  for (Cluster::Member& worker : context.cluster.workers) {
    if (worker.cards.empty() && !worker.has_unopened_cards) continue;
    GpuStatus gpus = view->links.at(worker.id)->Status(cancellation_).gpus;
    worker.has_unopened_cards = gpus.unopened;
    worker.cards = std::move(gpus.cards);
    worker.versions_on_cards = std::move(gpus.versions);
  }
  return context;
}

// As in the ski rental problem: once as much time has gone without them as opening them takes.
bool QueryDriver::OpenGpusFor(const Plan& plan, const PlanContext& context,
                              const ClusterView& view) {
  const DeviceChoice device = context.settings.device;
  if (device == DeviceChoice::kCpu ||
      std::ranges::none_of(context.cluster.workers, &Cluster::Member::has_unopened_cards))
    return false;
  double seconds = 0;
  for (const Stage& stage : plan.stages) {
    const double taken = stage.estimate.cost.seconds;
    if (taken >= kShortestStageForGpus && RunsOnGpu(stage.program)) seconds += taken;
  }
  seconds += database_.seconds_without_gpus().fetch_add(only_plans_ ? 0 : seconds);
  if (device == DeviceChoice::kAuto && seconds < kSecondsToOpenGpus) return false;
  view.OpenGpus(cancellation_);
  plans_.Clear();
  return true;
}

std::vector<NodePtr> QueryDriver::Rewrite(std::span<const NodePtr> written, bool shortens_losses) {
  const std::vector<NodePtr> expressions = deltas_.Resolve(written);
  if (!settings_.planning.optimize) return Size(expressions);
  // Under one node, which no rewrite changes, so that what they share is rewritten once.
  NodePtr all =
      FinishNode({.op = op::Stack{}, .operands = {expressions.begin(), expressions.end()}});
  const NumberSource compute = [this](auto numbers) {
    return RunNumbers(Rewrite(numbers, /*shortens_losses=*/false), settings_.planning,
                      /*shown=*/true);
  };
  if (shortens_losses) all = ShortenLosses(all, only_plans_ ? nullptr : compute);
  all = Simplify(all, *this);
  for (LoopInvariants& loop : loops_) {
    if (only_plans_ || all->depth <= 1) break;
    all =
        loop.Hoist(all, Workers()->cluster, [this](const NodePtr& node) { return LeafFor(node); });
  }
  return Size(FoldConstants(all->operands));
}

std::vector<NodePtr> QueryDriver::RewriteToRun(std::span<const NodePtr> expressions) {
  const Finally restore(
      [this, before = std::exchange(only_plans_, false)] { only_plans_ = before; });
  return Rewrite(expressions);
}

// Even with the optimizer off, since a product that is too large must be refused.
std::vector<NodePtr> QueryDriver::Size(std::span<const NodePtr> expressions) {
  return settings_.planning.optimize ? SizeSparseProducts(ShareSubexpressions(expressions), *this)
                                     : SizeSparseProducts(expressions, *this);
}

NodePtr QueryDriver::LeafFor(const NodePtr& invariant) {
  const std::vector<NodePtr> sized = Size({&invariant, 1});
  const std::string name = NameFor(*invariant);
  if (!invariant->is_number) return MakeSource(ComputeAhead(sized.front()), name);
  return MakeConstant(RunNumbers(sized, settings_.planning, /*shown=*/true).front(), name);
}

Settings QueryDriver::SettingsWith(const PlanSettings& planning) const {
  Settings settings = settings_;
  settings.planning = planning;
  return settings;
}

std::vector<MatrixPtr> QueryDriver::Execute(std::span<const NodePtr> expressions,
                                            const Settings& settings, bool shown,
                                            const Attempt& attempt) {
  PlanContext context = ContextOn(attempt.view());
  context.settings = settings.planning;
  context.is_shown = shown = shown && explanation_;
  if (std::exchange(plans_view_, attempt.view()) != attempt.view()) plans_.Clear();
  const int64_t made_before = plans_.plans_made();
  const Plan plan =
      loop_depth_ > 0 ? plans_.PlanFor(expressions, context) : MakePlan(expressions, context);
  if (OpenGpusFor(plan, context, *attempt.view()))
    return Execute(expressions, settings, shown, attempt);
  const bool is_new = loop_depth_ == 0 || plans_.plans_made() > made_before;
  const std::vector<double> peaks = shown ? PredictPeaks(plan, attempt) : std::vector<double>();
  PlanOutcome outcome =
      RunPlan(plan, context.cluster, settings.flush_denormals, database_.memory(), attempt);
  if (shown) explanation_->Add(plan, is_new, context.cluster, peaks, outcome.costs);
  only_blocks_ = std::move(outcome.only_blocks);
  return std::move(outcome.results);
}

ObjectReader QueryDriver::ReaderOf(const Matrix& matrix, ObjectReader from_worker) const {
  const auto at_hand = matrix.blocks.size() == 1
                           ? only_blocks_.find(matrix.blocks.front().object.id)
                           : only_blocks_.end();
  if (at_hand == only_blocks_.end()) return from_worker;
  // It is small, and so never read in strips.
  return [id = at_hand->first, bytes = at_hand->second, from_worker = std::move(from_worker)](
             const PlacedObject& object, Range rows, MemoryPool& pool) {
    return object.id == id ? pool.Copy(bytes) : from_worker(object, rows, pool);
  };
}

std::vector<MatrixPtr> QueryDriver::Run(std::span<const NodePtr> expressions,
                                        const PlanSettings& settings, bool shown) {
  return retry_runner_.Retry([&](const Attempt& attempt) {
    const std::vector<NodePtr> prepared = lineage_.Prepare(expressions, attempt);
    std::vector<MatrixPtr> results = Execute(prepared, SettingsWith(settings), shown, attempt);
    lineage_.Record(prepared, SettingsWith(settings), results);
    return results;
  });
}

std::vector<double> QueryDriver::RunNumbers(std::span<const NodePtr> numbers,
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
  retry_runner_.Retry([&](const Attempt& attempt) {
    const std::vector<MatrixPtr> results =
        Execute(lineage_.Prepare(unknown, attempt), SettingsWith(settings), shown, attempt);
    for (size_t n = 0; n < results.size(); ++n) {
      const ObjectReader read = [&](const PlacedObject& object, Range rows, MemoryPool& pool) {
        return attempt.Get(object, rows, Describe(*unknown[n]), pool);
      };
      DownloadMatrix(results[n], ReaderOf(*results[n], read), cancellation_)
          ->ReadRegion(Region::Of({1, 1}), {places[n], 1});
    }
  });
  return values;
}

std::vector<MatrixPtr> QueryDriver::Materialize(std::span<const NodePtr> expressions) {
  return Run(RewriteToRun(expressions), settings_.planning, /*shown=*/true);
}

std::vector<double> QueryDriver::ComputeAll(std::span<const NodePtr> numbers) {
  return RunNumbers(RewriteToRun(numbers), settings_.planning, /*shown=*/true);
}

MatrixPtr QueryDriver::ComputeAhead(const NodePtr& node) {
  return Run({&node, 1}, settings_.planning, /*shown=*/true).front();
}

std::vector<double> QueryDriver::Probe(std::span<const NodePtr> numbers) {
  return RunNumbers(numbers, {.device = DeviceChoice::kCpu}, /*shown=*/false);
}

void QueryDriver::Explain(const std::function<std::vector<NodePtr>()>& bind) {
  only_plans_ = true;
  const Finally restore([this] { only_plans_ = false; });
  const std::vector<NodePtr> roots = Rewrite(bind());
  retry_runner_.Retry([&](const Attempt& attempt) {
    PlanContext context;
    Plan plan;
    do {
      context = ContextOn(attempt.view());
      context.is_shown = true;
      plan = MakePlan(lineage_.Prepare(roots, attempt), context);
    } while (OpenGpusFor(plan, context, *attempt.view()));
    explanation_->Add(plan, /*is_new=*/true, context.cluster, PredictPeaks(plan, attempt), {});
  });
}

}  // namespace cuboid
