#pragma once

#include "cpu/strip_kernels.h"

// Vector forms of the operators whose scalar form calls the C library. They are within 4 ulp, and
// exact at whole powers, such as log10(1000) and 3 ^ 5. Arguments that a form does not cover go to
// `ApplyCellOp`, each by itself, so no result depends on its neighbours.
namespace cuboid {

// Null if the operator has no such form.
template <typename T>
StripKernel<T> VectorMathFor(CellOp op);

// A kernel of `CellOp::kPower` for strips whose exponents all have this value.
template <typename T>
StripKernel<T> PowerKernelFor(T exponent);

}  // namespace cuboid
