#pragma once

#include "core/data/block.h"

namespace cuboid {

// The block with only the cells (i, j) for which j - i lies in `diagonals`.
Block KeepDiagonals(const Block& block, Range diagonals, MemoryPool& pool);

}  // namespace cuboid
