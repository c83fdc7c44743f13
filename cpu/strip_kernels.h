#pragma once

#include <cstdint>

#include "core/ops/cell_program.h"

namespace cuboid {

// out[i] = ApplyCellOp(op, a[i], b[i], c[i]) for i below `count`. Operands that the operator does
// not take are not read. `out` overlaps no operand.
template <typename T>
using StripKernel = void (*)(const T* a, const T* b, const T* c, T* out, int64_t count);

// The operator's loop, compiled for the widest vectors that this processor has.
template <typename T>
StripKernel<T> StripKernelFor(CellOp op);

}  // namespace cuboid
