#pragma once

#include "core/base/memory_pool.h"
#include "core/data/block.h"

// Kernels trust a sparse block's indices, and `Block::FromBuffer` reads only the header. So bytes
// from outside this process pass through here once, as they arrive.
namespace cuboid {

// Throws an `Error` unless the bytes are a block as docs/storage.md describes it. It reads the
// indices of a sparse block, and of its values only their places in a dictionary.
void CheckBlock(const Buffer& bytes);
// The same for one whose header is known to be sound.
void CheckIndices(const Block& block);

// For an object that may also be a label set or a directory. What lacks a block's header passes,
// since `Block::FromBuffer` will never take it for one.
void CheckIfBlock(const Buffer& object);

}  // namespace cuboid
