#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/base/host_device.h"
#include "core/data/element.h"

namespace cuboid {

enum class CellOp : uint8_t {
  // No operands.
  kInput,
  kConstant,
  // One.
  kNegate,
  kNot,
  kAbs,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSign,
  kRound,
  kFloor,
  kCeil,
  kSigmoid,
  kTanh,
  kSin,
  kCos,
  kErf,
  kIsNan,
  kIsFinite,
  // Two.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kModulo,
  kPower,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAnd,
  kOr,
  kGreatest,
  kLeast,
  kCoalesce,
  // Three.
  kSelect,
};

constexpr int ArityOf(CellOp op) {
  if (op < CellOp::kNegate) return 0;
  if (op < CellOp::kAdd) return 1;
  return op < CellOp::kSelect ? 2 : 3;
}

struct CellInstruction {
  CellOp op = CellOp::kConstant;
  // Earlier instructions, by index. For `kInput`, the first is the index of the input instead.
  std::array<int32_t, 3> operands{};
  double constant = 0;
};

// A chain of element-wise operators as flat data. Its value is that of the last instruction.
// Inputs and constants are converted to `type`, and every instruction rounds to it.
struct CellProgram {
  std::vector<CellInstruction> instructions;
  ElementType type = ElementType::kFloat64;
  Kind kind = Kind::kDense;  // of the result; a sparse one stores no zero
  // Sparse inputs, not broadcast, outside whose stored cells a sparse result is zero, so that only
  // those cells are computed. If there are none, every cell is.
  std::vector<int32_t> drivers;
};

// The remainder with the divisor's sign, as in Python.
template <typename T>
CUBOID_HOST_DEVICE T FlooredModulo(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

// What an operator with operands means, for every back end. It follows NumPy.
template <typename T>
[[gnu::always_inline]] CUBOID_HOST_DEVICE inline T ApplyCellOp(CellOp op, T a, T b = 0, T c = 0) {
  const auto truth = [](bool holds) { return holds ? T{1} : T{0}; };
  // clang-format off
  switch (op) {
    case CellOp::kInput:
    case CellOp::kConstant:     break;
    case CellOp::kNegate:       return -a;
    case CellOp::kNot:          return truth(a == 0);
    case CellOp::kAbs:          return std::abs(a);
    case CellOp::kSqrt:         return std::sqrt(a);
    case CellOp::kExp:          return std::exp(a);
    case CellOp::kExpm1:        return std::expm1(a);
    case CellOp::kLog:          return std::log(a);
    case CellOp::kLog1p:        return std::log1p(a);
    case CellOp::kLog2:         return std::log2(a);
    case CellOp::kLog10:        return std::log10(a);
    case CellOp::kSign:         return std::isnan(a) ? a : truth(a > 0) - truth(a < 0);
    case CellOp::kRound:        return std::nearbyint(a);
    case CellOp::kFloor:        return std::floor(a);
    case CellOp::kCeil:         return std::ceil(a);
    case CellOp::kSigmoid:      return 1 / (1 + std::exp(-a));
    case CellOp::kTanh:         return std::tanh(a);
    case CellOp::kSin:          return std::sin(a);
    case CellOp::kCos:          return std::cos(a);
    case CellOp::kErf:          return std::erf(a);
    case CellOp::kIsNan:        return truth(std::isnan(a));
    case CellOp::kIsFinite:     return truth(std::isfinite(a));
    case CellOp::kAdd:          return a + b;
    case CellOp::kSubtract:     return a - b;
    case CellOp::kMultiply:     return a * b;
    case CellOp::kDivide:       return a / b;
    case CellOp::kModulo:       return FlooredModulo(a, b);
    case CellOp::kPower:        return std::pow(a, b);
    case CellOp::kEqual:        return truth(a == b);
    case CellOp::kNotEqual:     return truth(a != b);
    case CellOp::kLess:         return truth(a < b);
    case CellOp::kLessEqual:    return truth(a <= b);
    case CellOp::kGreater:      return truth(a > b);
    case CellOp::kGreaterEqual: return truth(a >= b);
    case CellOp::kAnd:          return truth(a != 0 && b != 0);
    case CellOp::kOr:           return truth(a != 0 || b != 0);
    case CellOp::kGreatest:     return a > b || std::isnan(a) ? a : b;
    case CellOp::kLeast:        return a < b || std::isnan(a) ? a : b;
    case CellOp::kCoalesce:     return std::isnan(a) ? b : a;
    case CellOp::kSelect:       return a != 0 ? b : c;
  }
  // clang-format on
  return a;
}

}  // namespace cuboid
