#pragma once

#include <cstdint>

#include "core/base/geometry.h"

namespace cuboid {

enum class ReduceOp : uint8_t {
  kSum,
  kMean,
  kMin,
  kMax,
  kVariance,
  kDeviation,  // the root of the variance
  kNorm,       // the root of the sum of squares
  kArgMin,
  kArgMax,
  kCount,  // a sparse block's stored cells, or a dense one's non-zeros
};

// Whether it measures how far the cells are from their mean.
constexpr bool IsSpread(ReduceOp op) {
  return op == ReduceOp::kVariance || op == ReduceOp::kDeviation;
}
// These are right whenever their result is in range, even if a square or a sum on the way is not.
constexpr bool IsMoment(ReduceOp op) {
  return op == ReduceOp::kMean || op == ReduceOp::kNorm || IsSpread(op);
}

// Which cells are taken together. Each such group is a lane, and gives one number.
enum class ReduceAxis : uint8_t {
  kWhole,    // one lane; positions are row-major
  kColumns,  // axis => 0
  kRows,     // axis => 1
};

// Reductions propagate NaN. The arg operators give the first position of the extreme, or of NaN.
// A lane without cells has a sum, a norm and a count of 0, and is NaN under every other operator.
struct Reduction {
  ReduceOp op = ReduceOp::kSum;
  ReduceAxis lanes = ReduceAxis::kWhole;
  Shape shape;               // of the matrix being reduced
  bool stored_only = false;  // a sparse block's absent cells are skipped instead of being zeros
  double ddof = 0;           // the variance divides by max(count - ddof, 0)

  bool operator==(const Reduction&) const = default;

  // The lanes that run through `region`.
  constexpr Range LanesOf(const Region& region) const {
    if (lanes == ReduceAxis::kWhole) return {0, 1};
    return lanes == ReduceAxis::kColumns ? region.cols : region.rows;
  }

  // Whether a tile without stored cells can change the result.
  constexpr bool CountsAbsentCells() const {
    return !stored_only && op != ReduceOp::kSum && op != ReduceOp::kNorm && op != ReduceOp::kCount;
  }

  // An unfinished reduction is a float64 matrix with this many rows and a column for each lane.
  constexpr int64_t state_rows() const {
    if (op == ReduceOp::kSum || op == ReduceOp::kCount) return 1;
    return IsMoment(op) ? 4 : 3;
  }
};

}  // namespace cuboid
