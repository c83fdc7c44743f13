#pragma once

#include "cpu/strided.h"

namespace cuboid {

// c = alpha a b + beta c, as in "Anatomy of High-Performance Matrix Multiplication". If beta is 0,
// c is not read. It does nothing, and returns false, unless it is known to be faster than OpenBLAS
// for this processor and shape.
template <typename T>
bool TryPackedProduct(T alpha, Strided<const T> a, Strided<const T> b, T beta, Strided<T> c);

}  // namespace cuboid
