#pragma once

#include <cstdint>

#include "core/data/block.h"
#include "core/ops/reduction.h"

// The passes that reductions make over the stored cells of a tile, on the widest vectors that this
// processor has. Arrays have a number for each lane of the tile.
namespace cuboid {

// What a cell adds to the sum of its lane: a form of cell · scale - centre, in float64.
struct LaneTerm {
  enum class Form : uint8_t { kValue, kSquare, kMagnitude, kIsNonZero };

  Form form = Form::kValue;
  const double* scales = nullptr;   // if null, all 1
  const double* centres = nullptr;  // if null, all 0
};

// Sets `sums`, which are zero.
void SumLanes(const Block& tile, ReduceAxis lanes, const LaneTerm& term, double* sums);

// Sets `state`, which is zero, to each lane's first extreme or NaN. Its position counts the lane's
// stored cells; but in the columns of a sparse tile, it is the row. Under `kMin` and `kMax` it may
// be 0 instead, unless it decides between 0 and -0.
void FindExtremes(const Block& tile, ReduceAxis lanes, ReduceOp op, DenseView<double> state);

}  // namespace cuboid
