#pragma once

#include <cstdint>
#include <map>

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// A sparse factor whose inner axis, which may be longer than any block, is cut at the multiples of
// `kMaxBlockSide`. Each slab that a slice touches is one block, found by where it begins.
using Slabs = std::map<int64_t, Block>;

enum class Side : uint8_t { kLeft, kRight };

Slabs CutIntoSlabs(const Submatrix& factor, Side side, ElementType type, MemoryPool& pool);

// left @ right, which has this shape and type, by Gustavson's algorithm.
Block MultiplySparse(const Slabs& left, const Slabs& right, Shape shape, ElementType type,
                     MemoryPool& pool);

}  // namespace cuboid
