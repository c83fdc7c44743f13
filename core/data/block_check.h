#pragma once

#include "core/base/memory_pool.h"

// Kernels trust a sparse block's indices, and `Block::FromBuffer` reads only the header. So bytes
// from outside this process pass through here once, as they arrive.
namespace cuboid {

// Throws an `Error` unless the bytes are a block as docs/storage.md describes it. It reads the
// indices of a sparse block, and no values.
void CheckBlock(const Buffer& bytes);

// For an object that may also be a label set or a directory. What lacks a block's header passes,
// since `Block::FromBuffer` will never take it for one.
void CheckIfBlock(const Buffer& object);

}  // namespace cuboid
