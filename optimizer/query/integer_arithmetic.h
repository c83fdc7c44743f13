#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/base/error.h"
#include "core/ops/cell_program.h"

namespace cuboid {

// Whether the operator makes an integer of integers. So does `^`, if the exponent is not negative.
constexpr bool KeepsIntegers(CellOp op) {
  using enum CellOp;
  return op == kNegate || op == kAbs || op == kSign || op == kRound || op == kFloor ||
         op == kCeil || op == kAdd || op == kSubtract || op == kMultiply || op == kModulo ||
         op == kGreatest || op == kLeast;
}

Error IntegerOverflow();
[[noreturn]] void RefuseIntegerOverflow();
int64_t IntegerPower(int64_t base, int64_t exponent);

// Exact, or it throws. The divisor of a remainder is not 0.
[[gnu::always_inline]] inline int64_t ApplyToIntegers(CellOp op, int64_t a, int64_t b = 0) {
  int64_t result = a;
  bool overflows = false;
  // clang-format off
  switch (op) {
    case CellOp::kAbs:       overflows = a < 0 && __builtin_sub_overflow(0, a, &result); break;
    case CellOp::kNegate:    overflows = __builtin_sub_overflow(0, a, &result); break;
    case CellOp::kAdd:       overflows = __builtin_add_overflow(a, b, &result); break;
    case CellOp::kSubtract:  overflows = __builtin_sub_overflow(a, b, &result); break;
    case CellOp::kMultiply:  overflows = __builtin_mul_overflow(a, b, &result); break;
    case CellOp::kSign:      return std::clamp<int64_t>(a, -1, 1);
    case CellOp::kPower:     return IntegerPower(a, b);
    case CellOp::kGreatest:  return std::max(a, b);
    case CellOp::kLeast:     return std::min(a, b);
    case CellOp::kModulo:
      result = b == -1 ? 0 : a % b;
      return result != 0 && (result < 0) != (b < 0) ? result + b : result;
    default:                 break;  // an integer is rounded already
  }
  // clang-format on
  if (overflows) RefuseIntegerOverflow();
  return result;
}

inline std::optional<int64_t> IntegerEqualTo(double number) {
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(number);
}

}  // namespace cuboid
