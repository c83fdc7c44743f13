#pragma once

#include "core/data/block.h"

namespace cuboid {

// The cells of left @ right.T at the stored cells of the sparse `pattern`, zeros included.
// The operands are dense, and of one element type, which the result has too.
Block SampleProduct(const Block& pattern, const Block& left, const Block& right, MemoryPool& pool);

}  // namespace cuboid
