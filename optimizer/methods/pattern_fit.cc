#include "optimizer/methods/pattern_fit.h"

#include <algorithm>
#include <cmath>

#include "core/base/check.h"

namespace cuboid {
namespace {

constexpr int64_t kStepsForOverlap = 16;
// Of the workers' time, at most this much may be lost to an uneven number of nodes on each.
constexpr double kMostIdle = 0.12;

// Of the smallest square or cube with enough nodes that shares out well.
int64_t SideFor(int dimensions, int64_t least_nodes, int64_t workers) {
  for (int64_t side = 1;; ++side) {
    const int64_t nodes = dimensions == 2 ? side * side : side * side * side;
    if (nodes >= least_nodes &&
        Real(nodes) >= (1 - kMostIdle) * Real(workers * CeilDiv(nodes, workers)))
      return side;
  }
}

// On the grid of exactly these nodes that keeps the most of them busy, and then moves the least.
CommPatternPtr SummaOn(int64_t nodes, const ProductSize& size) {
  const auto rank = [&](int64_t rows) {
    const int64_t cols = nodes / rows;
    return std::pair(-std::min(rows, size.i) * std::min(cols, size.j),
                     CommunicationCost(size, {rows, cols, 1}));
  };
  int64_t rows = nodes;
  for (int64_t other = nodes - 1; other >= 1; --other) {
    if (nodes % other == 0 && rank(other) < rank(rows)) rows = other;
  }
  const int64_t longer = std::max(rows, nodes / rows);
  return MakeSumma(rows, nodes / rows,
                   std::min(size.k, longer * CeilDiv(kStepsForOverlap, longer)));
}

CommPatternPtr PatternOn(MultiplyMethod method, const ProductSize& size, int64_t nodes,
                         int64_t workers) {
  using enum MultiplyMethod;
  if (method == kSumma) return SummaOn(nodes, size);
  if (method == kRing) return MakeRing(std::min(nodes, size.i));
  if (method == kCannon) return MakeCannon(SideFor(2, nodes, workers));
  if (method == kTorus2d) return MakeTorus2d(SideFor(2, nodes, workers));
  if (method == kDns) return MakeDns(SideFor(3, nodes, workers));
  CUBOID_CHECK(method == kTorus3d);
  return MakeTorus3d(SideFor(3, nodes, workers));
}

}  // namespace

CommPatternPtr FitPattern(MultiplyMethod method, const ProductSize& size, int64_t workers,
                          double memory) {
  constexpr int64_t kMostNodes = 1 << 20;
  for (int64_t nodes = workers;; nodes *= 2) {
    CommPatternPtr pattern = PatternOn(method, size, nodes, workers);
    const ProductSize cuboid = CuboidOf(size, pattern->split());
    const double sums = size.c * Shape{cuboid.i, cuboid.j}.area() / Shape{size.i, size.j}.area();
    if (sums <= kShareForSums * memory || (cuboid.i == 1 && cuboid.j == 1) || nodes > kMostNodes)
      return pattern;
  }
}

int64_t RoundsPerPanel(const CommPattern& pattern, const ProductSize& size, double memory) {
  const CuboidSplit split = pattern.split();
  const ProductSize panel =
      CuboidOf(size, {std::min(split.p, size.i), std::min(split.q, size.j), pattern.panels()});
  const double for_memory = 2 * (panel.a + panel.b) / (kShareForRounds * memory);
  const double for_overlap =
      pattern.nodes() > 1 ? Real(kStepsForOverlap) / Real(pattern.turns()) : 1;
  return std::llround(std::clamp(std::ceil(std::max(for_memory, for_overlap)), 1.0, Real(panel.k)));
}

}  // namespace cuboid
