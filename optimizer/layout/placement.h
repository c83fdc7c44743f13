#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "optimizer/context/plan_context.h"
#include "optimizer/layout/cuts.h"

// Which worker holds which part of a matrix. The schemes are those of "DistME: A Fast and Elastic
// Distributed Matrix Computation Engine using GPUs", section 2.1.
namespace cuboid {

// Its cuts are ranges of cells, so that matrices whose blocks differ can share them.
struct Placement {
  Cuts rows, cols;
  std::vector<WorkerId> owners{0};  // row-major, one for each pair of bands
  bool hashed = false;              // the blocks follow no bands, and the owner is just one of them

  WorkerId OwnerOf(const Region& region) const {
    return owners[rows.Find(region.rows) * cols.size() + cols.Find(region.cols)];
  }
  bool is_cut() const { return owners.size() > 1; }
  // Smaller blocks, if need be, so that none lies across a cut.
  Blocking Align(Blocking blocking) const {
    return {rows.Align(blocking.rows), cols.Align(blocking.cols)};
  }
  Placement Transposed() const;
};

// Some cells of a matrix, and the block that they are in.
struct Holding {
  Region cells;
  const BlockEntry* block = nullptr;
};

// Reads the placement off the blocks: there is a cut wherever no worker has cells on both sides.
Placement PlacementOf(Shape shape, std::span<const Holding> holdings, const Cluster& cluster);
Placement PlacementOf(const Matrix& matrix, const Cluster& cluster);

// "by rows", "by columns", "on a 2×3 grid", "by hash", "on worker 1", or "in parts" for partial
// results.
std::string DescribePlacement(const Matrix& matrix, const Cluster& cluster);

// A matrix that is about to be made.
struct PlacementRequest {
  Shape shape;
  Blocking blocking;
  double bytes = 0;
  AxisHistogram rows{shape.rows};
  AxisHistogram cols{shape.cols};
};

// Where it goes if its next reader is not known. Its longer axis is cut as that of a neighbour of
// the same length is, since the two are likely to meet there; or else by the workers' shares.
Placement PlaceNew(const PlacementRequest& matrix, const PlanContext& context);

}  // namespace cuboid
