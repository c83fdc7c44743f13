#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// The submatrix as one block of this kind and type: the one re-blocking operator. It copies nothing
// if the submatrix is such a block already. A sparse slice keeps its stored zeros in a sparse
// result; a dense slice gives only its non-zeros. Sparse to sparse takes time in proportion to the
// cells.
Block Assemble(const Submatrix& submatrix, Kind kind, ElementType type, MemoryPool& pool);

// The same for a block, which keeps its kind.
Block Convert(const Block& block, ElementType type, MemoryPool& pool);

// The sum of slices that may overlap, added in their order. They are of this kind and type, and
// none is transposed. A sparse sum stores no zero.
Block AddUp(const Submatrix& terms, Kind kind, ElementType type, MemoryPool& pool);

// sum + term, which are alike in shape and kind, in the type of the sum. A dense sum is
// overwritten, so nobody else may have seen it.
Block Accumulate(const Block& sum, const Block& term, MemoryPool& pool);

}  // namespace cuboid
