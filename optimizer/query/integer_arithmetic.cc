#include "optimizer/query/integer_arithmetic.h"

namespace cuboid {

Error IntegerOverflow() {
  return {ErrorCode::kArgument, "the result is too large for a 64-bit integer",
          "to compute with rounding, write CAST(... AS float64) around an operand"};
}

void RefuseIntegerOverflow() { throw IntegerOverflow(); }

int64_t IntegerPower(int64_t base, int64_t exponent) {
  int64_t power = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = ApplyToIntegers(CellOp::kMultiply, power, base);
    if (exponent > 1) base = ApplyToIntegers(CellOp::kMultiply, base, base);
  }
  return power;
}

}  // namespace cuboid
