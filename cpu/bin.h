#pragma once

#include "core/data/block.h"
#include "core/ops/bins.h"

// Sums of cells over a coarse grid, as dense float64 blocks.
namespace cuboid {

// For the bins that `region`, the tile's place in its matrix, touches.
Block SumInBins(const Bins& bins, const Block& tile, const Region& region, MemoryPool& pool);

// Adds `part` to a window of `sums`, which nobody else may have seen.
void AddToWindow(const Block& sums, const Region& window, const Block& part);

}  // namespace cuboid
