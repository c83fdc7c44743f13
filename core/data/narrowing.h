#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>

#include "core/base/error.h"
#include "core/base/text.h"

// Whether a number survives its conversion to a narrower type.
namespace cuboid {

// A float64 holds every integer up to this, and only some beyond.
inline constexpr double kExactIntegers = 0x1p53;

template <std::integral T>
constexpr bool FitsFloat64(T integer) {
  const auto bits = static_cast<uint64_t>(integer);
  const uint64_t magnitude = integer < 0 ? 0 - bits : bits;
  return std::bit_width(magnitude) - std::countr_zero(magnitude) <=
         std::numeric_limits<double>::digits;
}

// Whether `nearest`, which was parsed from `digits` and perhaps a sign, is not that integer.
inline bool RoundsDigits(double nearest, std::string_view digits) {
  return std::abs(nearest) >= kExactIntegers &&
         SpellAsId(std::abs(nearest)) != digits.substr(digits.find_first_not_of('0'));
}

inline bool OverflowsFloat32(double number) {
  // From here on, the nearest float32 is infinity.
  constexpr double kLeast = 0x1p128 - 0x1p103;
  return std::abs(number) >= kLeast && !std::isinf(number);
}

[[noreturn, gnu::noinline]] inline void RefuseForFloat32(double number) {
  throw Error(ErrorCode::kArgument, FormatNumber(number) + " is too large for float32",
              "float32 ends near 3.4e38, and float64 near 1.8e308");
}

inline void RequireFloat32Range(double number) {
  if (OverflowsFloat32(number)) RefuseForFloat32(number);
}

}  // namespace cuboid
