#pragma once

#include <map>
#include <span>
#include <vector>

#include "optimizer/layout/view.h"
#include "optimizer/methods/schedule.h"

namespace cuboid {

// A product as a multiply method sees it: a box of voxels, where the work in it lies, and who holds
// the operands.
class ProductSpace {
 public:
  struct Operand {
    View view;
    Kind kind = Kind::kDense;
  };

  // Only the tiles on and above the diagonal of a `symmetric` one are computed.
  // The slots and the cluster must outlive it.
  ProductSpace(Operand left, Operand right, const ProductSize& size, Blocking tile,
               int64_t inner_block, bool symmetric, Slots slots, const Cluster& cluster);

  const ProductSize& size() const { return size_; }  // in voxels and bytes
  const Cluster& cluster() const { return cluster_; }
  bool has_sparse_operand() const {
    return left_.kind == Kind::kSparse || right_.kind == Kind::kSparse;
  }

  // Cuboids with equal numbers of multiplications; with one a worker, in proportion to its share.
  // Each goes to the worker that holds most of it, as far as that keeps the loads even.
  Schedule Balanced(CuboidSplit split) const;
  // Cuboids along the bands in which an operand is placed, so that none of it moves.
  Schedule AroundLeft() const;
  Schedule AroundRight() const;
  // Each cuboid in p×q smaller ones, for the same worker.
  Schedule Refined(const Schedule& coarse, int64_t p, int64_t q) const;
  // The pattern of one of the `kRoutedMethods`, laid over the box and the workers. Where an axis is
  // too short for its grid, the last bands are empty.
  Schedule Routed(MultiplyMethod method) const;

  // About how many tiles and blocks the tasks would list, which is what it costs to price them.
  double Pieces(CuboidSplit split, int64_t rounds) const;

 private:
  // An axis of the box.
  struct Axis {
    AxisHistogram load;
    int64_t side = 1;  // of a voxel

    Cuts Cut(std::span<const double> shares) const { return load.Cut(load.whole(), shares, side); }
    // The bands of a placement, with each cut moved to the nearest edge of a voxel.
    Cuts Follow(const Cuts& bands) const;
  };

  std::map<size_t, double> BytesHeld(Range rows, Range cols, Range inner) const;
  void AssignWorkers(Schedule& schedule) const;

  Operand left_, right_;
  ProductSize size_;
  Slots slots_;
  const Cluster& cluster_;
  std::vector<LocatedSlice> left_blocks_, right_blocks_;
  Axis rows_, cols_, inner_;
};

// How the stored cells of a sparse view are spread along one of its axes.
AxisHistogram HistogramOf(std::span<const LocatedSlice> blocks, Range Region::* axis,
                          int64_t length);

}  // namespace cuboid
