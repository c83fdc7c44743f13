#pragma once

#include <cstdint>
#include <optional>

#include "core/base/error.h"
#include "core/ops/cell_program.h"

namespace cuboid {

// Whether the operator makes an integer of integers. So does `^`, if the exponent is not negative.
bool KeepsIntegers(CellOp op);

// Exact, or it throws `IntegerOverflow`. The remainder of a division by 0 is nothing.
std::optional<int64_t> ApplyToIntegers(CellOp op, int64_t a, int64_t b);
Error IntegerOverflow();

std::optional<int64_t> IntegerEqualTo(double number);

}  // namespace cuboid
