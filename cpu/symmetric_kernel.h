#pragma once

#include "cpu/strided.h"

namespace cuboid {

// Adds to y what these columns of a lower triangle, and their mirror image, give to a x. The matrix
// goes by columns. Each cell is read once, which BLAS does only for a whole triangle.
template <typename T>
void AddSymmetricColumns(const Strided<T>& a, Range cols, const T* x, T* y);

}  // namespace cuboid
