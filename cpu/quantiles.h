#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/ordering.h"

namespace cuboid {

// The quantiles of each row, in float64. The cells of `rows` are of this kind and type; if sparse,
// so is every slice, and none is transposed.
Block QuantilesOfRows(const Ordering& ordering, const Submatrix& rows, Kind kind, ElementType type,
                      MemoryPool& pool);

// The counts for all cells of a dense block, or the stored ones of a sparse block. Only the first
// digit of NaN is counted.
Block CountDigits(const KeyDigits& digits, const Block& block, MemoryPool& pool);

}  // namespace cuboid
