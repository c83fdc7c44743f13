#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// The `tile` of a matrix of `width` columns that has the cells of `source`, row by row. The tile is
// whole rows, or part of one. The slices of `source` are of this kind and type, and no
// sparse one is transposed.
Block Reshape(const Submatrix& source, int64_t width, const Region& tile, Kind kind,
              ElementType type, MemoryPool& pool);

}  // namespace cuboid
