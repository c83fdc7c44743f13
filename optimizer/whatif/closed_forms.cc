#include <algorithm>
#include <cmath>
#include <limits>

#include "optimizer/methods/methods.h"
#include "optimizer/whatif/estimates.h"

namespace cuboid {

double Scenario::task_memory() const {
  return task_memory_bytes ? Real(*task_memory_bytes) : std::numeric_limits<double>::infinity();
}

ProductSize Scenario::Elements(int64_t side) const {
  return {CeilDiv(m, side),
          CeilDiv(n, side),
          CeilDiv(k, side),
          left_density * Real(m) * Real(k),
          right_density * Real(k) * Real(n),
          Real(m) * Real(n)};
}

std::vector<Estimate> EstimateAsDistMe(const Scenario& scenario) {
  using enum MultiplyMethod;

  const ProductSize size = scenario.Elements(scenario.block.value_or(kPapersBlock));
  const SplitLimits limits{scenario.task_memory() / kBytesPerElement,
                           scenario.nodes * scenario.tasks_per_node};
  std::vector<Estimate> estimates;
  for (const MultiplyMethod method : {kCuboid, kBmm, kCpmm, kRmm}) {
    const CuboidSplit split = method == kCuboid
                                  ? CheapestSplit(size, limits).value_or(CornerOf(kRmm, size))
                                  : CornerOf(method, size);
    // BMM has no step that aggregates.
    const double cost = CommunicationCost(size, split) - (method == kBmm ? size.c : 0);
    estimates.push_back({method, Real(split.p), Real(split.q), Real(split.r), cost,
                         kBytesPerElement * cost, kBytesPerElement * TaskMemory(size, split)});
  }
  return estimates;
}

// Its tables follow its Equations 4 and 5, but not 2 and 3: there Cannon's shifts overlap with the
// arithmetic, and DNS has one step more.
std::vector<Estimate> EstimateAsTorusPaper(const Scenario& scenario) {
  using enum MultiplyMethod;
  constexpr double kStrassensExponent = 2.807;
  const double n = Real(scenario.n);
  const double nodes = Real(scenario.nodes);
  const double startup = scenario.startup_ratio;
  const double arithmetic = n * n * n / nodes;
  const auto log = [](double base, double x) { return std::log(x) / std::log(base); };
  std::vector<Estimate> estimates;
  // `blocks` are those that a node holds at once.
  const auto add = [&](MultiplyMethod method, double side, double planes, double blocks,
                       double time) {
    estimates.push_back({.method = method,
                         .p = side,
                         .q = side,
                         .r = planes,
                         .cost = time,
                         .task_bytes = kBytesPerElement * blocks * n * n / (side * side),
                         .speedup = std::pow(n, kStrassensExponent) / time});
  };

  const double square = std::sqrt(nodes);
  const double shifts = square * (startup + n * n / nodes);
  add(kCannon, square, 1, 3, shifts + std::max(shifts, arithmetic));
  add(kTorus2d, square, 1, 2 * square + 1,
      4 * log(5, square) * startup + (5 * square - 1) / 2 * n * n / nodes + arithmetic);

  const double cube = std::cbrt(nodes);
  const double message = startup + n * n / (cube * cube);
  add(kDns, cube, cube, 3, (1 + 2 * log(3, cube)) * message + arithmetic);
  add(kTorus3d, cube, cube, 3, 2 * (1 + log(5, cube)) * message + arithmetic);
  return estimates;
}

}  // namespace cuboid
