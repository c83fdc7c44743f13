#pragma once

#include <cstdint>
#include <functional>

#include "core/data/block.h"
#include "core/data/matrix_source.h"

namespace cuboid {

using BlockSink = std::function<void(int64_t i, int64_t j, const Block&)>;

// Hands over the blocks that are not empty, in row-major order. It holds one dense block at a time,
// or one row of sparse ones.
void CutIntoBlocks(MatrixSource& source, Blocking blocking, MemoryPool& pool, const BlockSink& put);

}  // namespace cuboid
