#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/task/tile_model.h"
#include "optimizer/methods/methods.h"
#include "optimizer/methods/pattern_fit.h"
#include "optimizer/whatif/estimates.h"
#include "optimizer/whatif/synthetic_workload.h"

namespace cuboid {
namespace {

// Of all workers together. Beyond that their first rounds stand for the rest.
constexpr int64_t kMostJobsSimulated = 160'000;
constexpr int64_t kFewestTurnsSimulated = 8;
// Beyond this, the product of a node and a worker overflows.
constexpr double kMostNodes = 1e13;

// Sparse, with a column for each cell, if that is smaller.
double BytesPerCell(double density) {
  return std::min(kBytesPerElement + sizeof(uint32_t), kBytesPerElement / density);
}

// As the planner's: 1024, or less if the nodes would otherwise have too few tiles. More for a vast
// result.
int64_t DefaultBlock(const Scenario& scenario) {
  const double side = std::sqrt(Real(scenario.m) * Real(scenario.n) / Real(4 * scenario.nodes));
  const auto usual =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(side, 256.0, 1024.0))));
  return std::max(usual,
                  PowerOfTwoAtLeast(CeilDiv(std::max(scenario.m, scenario.n), kMostBlocksPerSide)));
}

// The method's own grid, if it has a worker for each node; else a square, or nearly, with room for
// all.
CuboidSplit TorusFor(const SyntheticWorkload& synthetic) {
  if (synthetic.pattern->nodes() == synthetic.workers) return synthetic.pattern->grid();
  const auto rows = static_cast<int64_t>(std::sqrt(Real(synthetic.workers)));
  return {rows, CeilDiv(synthetic.workers, rows), 1};
}

class Estimator {
 public:
  explicit Estimator(const UniformProduct& product)
      : product_(product), size_(product.size), memory_(product.memory_bytes) {}

  Estimate OfRouted(MultiplyMethod method) const {
    return Of(method, SyntheticFor(FitPattern(method, size_, product_.workers, memory_)));
  }

  Estimate OfCorner(MultiplyMethod method) const {
    SyntheticWorkload synthetic = SyntheticFor(MakeRelayedCuboids(CornerOf(method, size_)));
    synthetic.rounds = 1;
    synthetic.relayed = false;
    synthetic.hashed = method == MultiplyMethod::kRmm;
    return Of(method, synthetic);
  }

  // The fastest of the splits that move the least, with and without relays.
  Estimate OfCuboidMm() const {
    std::vector<CuboidSplit> splits = Grids(size_, product_.workers);
    std::erase_if(splits, [&](CuboidSplit split) {
      return CuboidOf(size_, split).c > kShareForSums * memory_;
    });
    splits.resize(std::min<size_t>(splits.size(), 2));
    const SplitLimits limits{
        .task_memory = kShareForSums * memory_, .min_tasks = product_.workers, .streams = true};
    const CuboidSplit cheapest =
        CheapestSplit(size_, limits).value_or(CuboidSplit{size_.i, size_.j, 1});
    if (std::ranges::find(splits, cheapest) == splits.end()) splits.push_back(cheapest);

    std::vector<Estimate> estimates;
    for (const CuboidSplit split : splits) {
      SyntheticWorkload synthetic = SyntheticFor(MakeRelayedCuboids(split));
      for (const bool relayed : {false, true}) {
        synthetic.relayed = relayed;
        Estimate& estimate = estimates.emplace_back(Of(MultiplyMethod::kCuboid, synthetic));
        if (relayed && estimate.seconds) estimate.note = "with relay trees";
      }
    }
    return std::ranges::min(estimates, {}, [](const Estimate& estimate) {
      return estimate.seconds.value_or(INFINITY);
    });
  }

 private:
  SyntheticWorkload SyntheticFor(const CommPatternPtr& pattern) const {
    return {size_, product_.flops / product_.flops_per_second, product_.workers, pattern,
            RoundsPerPanel(*pattern, size_, memory_)};
  }

  Estimate Of(MultiplyMethod method, SyntheticWorkload synthetic) const {
    const CuboidSplit split = synthetic.pattern->split();
    const ProductSize cuboid =
        CuboidOf(size_, {std::min(split.p, size_.i), std::min(split.q, size_.j), split.r});
    const double rounds = Real(synthetic.rounds * synthetic.pattern->panels_per_plane());
    const double held = cuboid.c + (cuboid.a + cuboid.b) * std::min(1.0, 2 / rounds);
    Estimate estimate{.method = method,
                      .p = Real(split.p),
                      .q = Real(split.q),
                      .r = Real(split.r),
                      .task_bytes = held};
    if (held > product_.most_bytes) return estimate;
    if (estimate.p * estimate.q * estimate.r > kMostNodes) {
      estimate.note = "too many tasks to simulate";
      return estimate;
    }
    if (synthetic.relayed && synthetic.pattern->nodes() > synthetic.workers)
      estimate.note = Format("{} virtual nodes", synthetic.pattern->nodes());

    Network network = product_.network;
    if (product_.on_torus) network.torus = TorusFor(synthetic);
    const auto seconds_for = [&](const Workload& stage) {
      return std::ranges::max(SimulateEvents(stage, network), {}, &Timing::elapsed).elapsed +
             network.latency_seconds;
    };
    const int64_t most_jobs = kMostJobsSimulated / synthetic.workers;
    // Fewer and longer rounds, if need be, so that those jobs reach over several turns.
    synthetic.rounds =
        std::clamp<int64_t>(most_jobs / std::min(kFewestTurnsSimulated, synthetic.pattern->turns()),
                            1, synthetic.rounds);
    double seconds = seconds_for(synthetic.Multiplying(most_jobs));
    if (synthetic.jobs() > Real(most_jobs)) {
      const double per_job = (seconds - seconds_for(synthetic.Multiplying(most_jobs / 2))) /
                             Real(most_jobs - most_jobs / 2);
      seconds += per_job * (synthetic.jobs() - Real(most_jobs));
    }
    double bytes = synthetic.BytesOfOperands();
    for (const Workload& stage : synthetic.AddingUp(kWorkPerByte / product_.flops_per_second)) {
      seconds += seconds_for(stage);
      for (const Workload::Message& message : stage.messages) bytes += message.bytes;
    }
    estimate.seconds = seconds;
    estimate.traffic_bytes = std::round(bytes);
    estimate.cost = std::round(bytes / kBytesPerElement);
    return estimate;
  }

  const UniformProduct& product_;
  ProductSize size_;
  double memory_;
};

}  // namespace

Estimate EstimateTime(const UniformProduct& product, MultiplyMethod method) {
  const Estimator estimator(product);
  if (method == MultiplyMethod::kCuboid) return estimator.OfCuboidMm();
  return IsCorner(method) ? estimator.OfCorner(method) : estimator.OfRouted(method);
}

std::vector<Estimate> EstimateTimes(const Scenario& scenario) {
  ProductSize size = scenario.Elements(scenario.block.value_or(DefaultBlock(scenario)));
  size.a *= BytesPerCell(scenario.left_density);
  size.b *= BytesPerCell(scenario.right_density);
  size.c *= kBytesPerElement;
  const double flops = 2 * Real(scenario.m) * Real(scenario.k) * Real(scenario.n) *
                       scenario.left_density * scenario.right_density;
  // A node's threads share one task and its memory, so each has its part of that.
  const double memory = scenario.task_memory() * Real(scenario.tasks_per_node);
  const UniformProduct product{size,   flops,  scenario.nodes,   scenario.flops_per_second,
                               memory, memory, scenario.network, scenario.on_torus};

  using enum MultiplyMethod;
  std::vector methods{kCuboid, kBmm, kCpmm, kRmm};
  methods.insert(methods.end(), kRoutedMethods.begin(), kRoutedMethods.end());
  std::vector<Estimate> estimates;
  for (const MultiplyMethod method : methods)
    estimates.emplace_back(EstimateTime(product, method)).task_bytes /=
        Real(scenario.tasks_per_node);
  return estimates;
}

}  // namespace cuboid
