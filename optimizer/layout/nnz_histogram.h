#pragma once

#include <span>
#include <vector>

#include "core/data/matrix_source.h"
#include "optimizer/layout/placement.h"

namespace cuboid {

// Counts a sparse matrix's cells in narrow bands of rows and of columns and on a coarse grid,
// before it is cut into blocks. Its own size is bounded.
class NnzHistogram {
 public:
  explicit NnzHistogram(Shape shape);

  // In a sample, each stands for `weight` cells.
  void Count(std::span<const Cell> cells, int64_t weight = 1);
  // With blocks of which even the fullest suits the workers' memory, and a row the coordinator's.
  PlacementRequest Summary(const PlanContext& context) const;

 private:
  struct Bands {
    explicit Bands(int64_t length);
    AxisHistogram AsHistogram(int64_t most_lumps) const;

    int64_t length;
    int shift;  // from a position to its band
    std::vector<int64_t> cells;
  };

  // Of the blocks that are no smaller than the grid's squares.
  int64_t FullestBlock(Blocking blocking) const;
  Blocking Uncrowded(Blocking blocking, double most_cells) const;

  Bands rows_, cols_;
  int row_shift_, col_shift_;  // from a position to its place on the grid
  std::vector<int64_t> grid_;
  int64_t cells_ = 0;
};

}  // namespace cuboid
