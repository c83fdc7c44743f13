#pragma once

#include <algorithm>
#include <array>

#include "optimizer/context/plan_context.h"
#include "optimizer/methods/comm_pattern.h"

// The methods that pass operands from node to node. docs/methods.md draws them.
namespace cuboid {

inline constexpr std::array kRoutedMethods{MultiplyMethod::kSumma,   MultiplyMethod::kRing,
                                           MultiplyMethod::kCannon,  MultiplyMethod::kDns,
                                           MultiplyMethod::kTorus2d, MultiplyMethod::kTorus3d};

// The parts of a stage's memory for a streamed task's sums, and for the rounds in flight.
inline constexpr double kShareForSums = 0.6;
inline constexpr double kShareForRounds = 0.4;

CommPatternPtr MakeSumma(int64_t rows, int64_t cols, int64_t panels);
CommPatternPtr MakeRing(int64_t length);
CommPatternPtr MakeCannon(int64_t side);
CommPatternPtr MakeDns(int64_t side);
CommPatternPtr MakeTorus2d(int64_t side);
CommPatternPtr MakeTorus3d(int64_t side);
CommPatternPtr MakeRelayedCuboids(CuboidSplit split);

// The pattern of one of those methods, with at least a node for each worker. It has more if their
// number does not fit its grid, or if a task's part of the result would take too much of `memory`.
CommPatternPtr FitPattern(MultiplyMethod method, const ProductSize& size, int64_t workers,
                          double memory);

// In how many rounds a task goes through one panel, so that two rounds fit beside its sums and the
// first, which nothing hides, is short.
int64_t RoundsPerPanel(const CommPattern& pattern, const ProductSize& size, double memory);

// How many rounds a task fetches ahead, memory permitting. One is too few, since a node's link is
// idle while it multiplies panels of its own.
constexpr int64_t RoundsAhead(int64_t rounds_per_panel) {
  return std::max<int64_t>(rounds_per_panel, 2) + 1;
}

// Neighbouring nodes share a worker.
constexpr int64_t HostOf(NodeId node, int64_t nodes, int64_t workers) {
  return node * workers / nodes;
}

}  // namespace cuboid
