#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// Overwrites each stored value of the sparse block `cells` with that of left @ right.T. All slices
// are sparse and of type `T`, and are read in place unless they are transposed. A cell takes time
// in proportion to the shorter of its two rows, up to a logarithm. As in a whole product, only
// stored cells that meet make a term: a NaN that meets none leaves no trace.
template <typename T>
void SampleSparseProduct(const Submatrix& left, const Submatrix& right, const Block& cells,
                         MemoryPool& pool);

}  // namespace cuboid
