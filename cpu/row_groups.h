#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// The stored cells of sparse slices and the non-zeros of dense ones, sorted by row. Within a row
// they keep the order of their slices, so only slices that go from left to right and do not
// overlap give a sound block.
Block GroupByRow(const Submatrix& submatrix, ElementType type, MemoryPool& pool);

}  // namespace cuboid
