#pragma once

#include "cpu/strided.h"

// Products with few columns, computed straight from the operands: BLAS would spend as long on
// packing them as on the arithmetic. Each does nothing, and gives false, if the shapes do not suit.
namespace cuboid {

// c = a b, or c += a b if `adding`.
template <typename T>
bool TryThinProduct(Strided<const T> a, Strided<const T> b, bool adding, DenseView<T> c);

// The same for a aᵀ, in the upper triangle of c. It may write anything to the lower one.
template <typename T>
bool TryThinGram(Strided<const T> a, bool adding, DenseView<T> c);

}  // namespace cuboid
