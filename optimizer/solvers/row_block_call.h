#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "optimizer/context/plan_context.h"
#include "optimizer/expr/node.h"

namespace cuboid {

// What a worker can give to one tile that runs alone.
double LoneTileBytes(const Cluster& cluster);

// A call of a routine, whose bands are as tall in the result as in its `partitioned` operands.
struct RowBlockBuilder {
  Routine routine;
  Shape shape;  // of the result
  std::vector<NodePtr> partitioned;
  std::vector<NodePtr> whole;

  // What one band takes of a worker's memory.
  double Bytes(int64_t band) const;
  int64_t AllRows() const;
  // The tallest band from `preferred` down to `least` that takes no more than `bytes`.
  std::optional<int64_t> BandWithin(double bytes, int64_t preferred, int64_t least) const;
  // One that gives every thread several tiles at once if it can be, and else one that can run at
  // all. `what` is for the error if there is none.
  int64_t ParallelBand(int64_t least, const std::string& what, const Cluster& cluster) const;
  // It advises more memory only if that would help.
  Error TooLarge(int64_t band, const std::string& what, const Cluster& cluster) const;
  // Throws if no amount of memory would let such a band run.
  void RequireWithinLapack(int64_t band, const std::string& what, const Cluster& cluster) const;

  // Whether a worker can hold all of it.
  bool FitsAtOnce(const Cluster& cluster) const;

  // Without labels.
  NodePtr In(int64_t band) const;
  // Throws unless a worker can hold all of it.
  NodePtr AtOnce(const std::string& what, const Cluster& cluster) const;
};

}  // namespace cuboid
