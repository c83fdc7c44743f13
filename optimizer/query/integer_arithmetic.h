#pragma once

#include <cstdint>

#include "core/ops/cell_program.h"
#include "optimizer/query/scalar.h"

// Ids and counts are 64-bit integers. What is computed from them is exact, or an error.
namespace cuboid {

// Whether the operator makes an integer of integers. `kPower` does for an exponent from 0.
bool KeepsIntegers(CellOp op);

// Of such an operator. A remainder by 0 is NULL. Throws if the result overflows.
Scalar ApplyToIntegers(CellOp op, int64_t a, int64_t b = 0);

}  // namespace cuboid
