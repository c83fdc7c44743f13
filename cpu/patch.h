#pragma once

#include "core/data/block.h"

namespace cuboid {

// `base` with the stored cells of `patch` in place of its own. If `erases`, it is without its own
// there instead, and a dense block gets NaN. The patch is sparse, and of the same shape and type.
// No value is computed with, so all keep their bits.
Block ApplyPatch(const Block& base, const Block& patch, bool erases, MemoryPool& pool);

}  // namespace cuboid
