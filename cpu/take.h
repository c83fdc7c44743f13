#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// Row or column i of the result is the j-th of `source`, where the sparse `picks` has a cell at
// (i, j); without one it is zero. Stored zeros stay. The slices of `source` are of this kind and
// type, and none is transposed.
Block TakeRows(const Submatrix& source, const Submatrix& picks, Kind kind, ElementType type,
               MemoryPool& pool);
Block TakeColumns(const Submatrix& source, const Submatrix& picks, Kind kind, ElementType type,
                  MemoryPool& pool);

}  // namespace cuboid
