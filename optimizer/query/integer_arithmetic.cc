#include "optimizer/query/integer_arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/base/check.h"

namespace cuboid {
namespace {

// It holds the product of any two integers.
using Wide = __int128_t;

int64_t Narrowed(Wide result) {
  using Limits = std::numeric_limits<int64_t>;
  if (result >= Limits::min() && result <= Limits::max()) return static_cast<int64_t>(result);
  throw IntegerOverflow();
}

int64_t FlooredRemainder(int64_t a, int64_t b) {
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t Power(Wide base, int64_t exponent) {
  int64_t power = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = Narrowed(power * base);
    if (exponent > 1) base = Narrowed(base * base);
  }
  return power;
}

}  // namespace

bool KeepsIntegers(CellOp op) {
  using enum CellOp;
  constexpr std::array kClosed = {kNegate, kAbs,      kSign,     kRound,  kFloor,    kCeil,
                                  kAdd,    kSubtract, kMultiply, kModulo, kGreatest, kLeast};
  return std::ranges::find(kClosed, op) != kClosed.end();
}

Error IntegerOverflow() {
  return {ErrorCode::kArgument, "the result is too large for a 64-bit integer",
          "to compute with rounding, write CAST(... AS float64) around an operand"};
}

std::optional<int64_t> IntegerEqualTo(double number) {
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(number);
}

std::optional<int64_t> ApplyToIntegers(CellOp op, int64_t a, int64_t b) {
  // clang-format off
  switch (op) {
    case CellOp::kNegate:    return Narrowed(-Wide{a});
    case CellOp::kAbs:       return Narrowed(a < 0 ? -Wide{a} : a);
    case CellOp::kSign:      return std::clamp<int64_t>(a, -1, 1);
    case CellOp::kRound:
    case CellOp::kFloor:
    case CellOp::kCeil:      return a;
    case CellOp::kAdd:       return Narrowed(Wide{a} + b);
    case CellOp::kSubtract:  return Narrowed(Wide{a} - b);
    case CellOp::kMultiply:  return Narrowed(Wide{a} * b);
    case CellOp::kModulo:    return b == 0 ? std::nullopt : std::optional(FlooredRemainder(a, b));
    case CellOp::kPower:     return Power(a, b);
    case CellOp::kGreatest:  return std::max(a, b);
    case CellOp::kLeast:     return std::min(a, b);
    default:                 CheckFailed("KeepsIntegers(op)");
  }
  // clang-format on
}

}  // namespace cuboid
