#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// The mosaic as one block of this kind and type: the one re-blocking operator. It copies nothing
// if the mosaic is such a block already. A sparse patch keeps its stored zeros in a sparse result;
// a dense patch gives only its non-zeros. Sparse to sparse takes time in proportion to the cells.
Block Assemble(const Mosaic& mosaic, Kind kind, ElementType type, MemoryPool& pool);

// The same for a block, which keeps its kind.
Block Convert(const Block& block, ElementType type, MemoryPool& pool);

// The sum of patches that may overlap, added in their order. They are of this kind and type, and
// none is transposed. A sparse sum stores no zero.
Block AddUp(const Mosaic& terms, Kind kind, ElementType type, MemoryPool& pool);

// sum + term, which are alike in shape and kind, in the type of the sum. A dense sum is
// overwritten, so nobody else may have seen it.
Block Accumulate(const Block& sum, const Block& term, MemoryPool& pool);

}  // namespace cuboid
