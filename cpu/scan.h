#pragma once

#include <optional>

#include "core/data/block.h"
#include "core/ops/reduction.h"

// Running sums along the columns or rows of dense tiles. A total or a carry is one dense float64
// row, with a cell for each lane.
namespace cuboid {

// Exactly the last running sums of the tile by itself.
Block LaneTotals(const Block& tile, ReduceAxis lanes, MemoryPool& pool);

// The `carry` is added to each of the tile's own running sums. So they end exactly on the carry
// plus the totals, and those of cells that are not negative never fall from one tile to the next.
Block RunningSums(const Block& tile, ReduceAxis lanes, const std::optional<Block>& carry,
                  MemoryPool& pool);

}  // namespace cuboid
