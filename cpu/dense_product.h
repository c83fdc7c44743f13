#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// left @ right by BLAS, straight from the patches, which are all dense and of this type.
Block MultiplyDense(const Mosaic& left, const Mosaic& right, ElementType type, MemoryPool& pool);

// Adds that product to the cells of `sum`, in place.
void AddDenseProduct(const Mosaic& left, const Mosaic& right, const Block& sum, MemoryPool& pool);

}  // namespace cuboid
