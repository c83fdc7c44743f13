#pragma once

#include <cstdint>
#include <vector>

#include "core/ops/cuboid_split.h"
#include "optimizer/layout/placement.h"
#include "optimizer/methods/comm_pattern.h"

namespace cuboid {

// All that a multiply method decides: how a product is cut into cuboids, and who computes each.
struct Schedule {
  MultiplyMethod method = MultiplyMethod::kCuboid;  // never `kAuto`
  Cuts rows, cols, inner;
  std::vector<WorkerId> workers;  // by p, then q, then r
  int64_t rounds =
      1;  // in how many parts a task goes along its band of `inner`, or along each panel

  // Only if operands pass from node to node. Else each task fetches its blocks from their holders.
  CommPatternPtr pattern;
  std::vector<WorkerId> hosts;  // of its nodes
  Cuts panels;                  // of all of the common dimension

  // Whether its tasks may go through their cuboids in parts.
  bool streams() const { return rounds > 1 || pattern != nullptr; }
  // Whether the pattern also adds up the partial products.
  bool merges() const { return pattern != nullptr && !pattern->Reduction().empty(); }
  int64_t rounds_per_task() const { return rounds * (pattern ? pattern->panels_per_plane() : 1); }
  CuboidSplit split() const { return {rows.size(), cols.size(), inner.size()}; }
  WorkerId WorkerOf(int64_t p, int64_t q, int64_t r) const {
    return workers[(p * cols.size() + q) * inner.size() + r];
  }
  bool operator==(const Schedule&) const = default;
};

}  // namespace cuboid
