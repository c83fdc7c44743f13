#pragma once

#include "core/data/block.h"

namespace cuboid {

// A block with fewer is left plain.
inline constexpr int64_t kFewestPackedCells = 256;

// The block with the same cells, bit for bit, in the encoding that takes the fewest bytes. It is
// the block itself if that is dense, or if packing would save less than an eighth.
Block PackBlock(const Block& block, MemoryPool& pool);

// Whether a sparse block of this size is packed, as far as the size can tell.
constexpr bool LooksPacked(int64_t bytes, int64_t cells, ElementType type) {
  return bytes / (SizeOf(type) + int64_t{sizeof(uint32_t)}) < cells;
}

}  // namespace cuboid
