#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "core/data/block.h"

// Which cells sparse blocks store, whatever their values.
namespace cuboid {

// How many cells the fullest row has.
int64_t LongestRow(const Block& sparse);

// False unless both are sparse.
bool HaveSameCells(const Block& a, const Block& b);

// The block without its stored zeros, which the caller may have counted.
Block WithoutZeros(const Block& sparse, MemoryPool& pool);
Block WithoutZeros(const Block& sparse, int64_t zeros, MemoryPool& pool);

// Sparse: the cells of `values` where `mask` is not zero. Both are dense, and have one shape.
Block DenseCellsWhere(const Block& values, const Block& mask, MemoryPool& pool);

struct CellUnion {
  Block block;                                     // the caller fills its values
  std::vector<std::pmr::vector<uint32_t>> places;  // of each operand's cells, among those
};
// The cells that any of two or more blocks of one shape store.
CellUnion UniteCells(std::span<const Block> operands, ElementType type, MemoryPool& pool);

}  // namespace cuboid
