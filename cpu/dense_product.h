#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// left @ right by BLAS, straight from the slices, which are all dense and of this type.
Block MultiplyDense(const Submatrix& left, const Submatrix& right, ElementType type,
                    MemoryPool& pool);

// Adds that product to the cells of `sum`, in place.
void AddDenseProduct(const Submatrix& left, const Submatrix& right, const Block& sum,
                     MemoryPool& pool);

}  // namespace cuboid
