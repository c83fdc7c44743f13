#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// Writes every cell of `out` from a window of the submatrix that has its shape. The window may
// reach beyond the submatrix, where all is zero. Allocates nothing and never throws.
template <typename T>
void Paint(const Submatrix& submatrix, const Region& window, DenseView<T> out);

}  // namespace cuboid
