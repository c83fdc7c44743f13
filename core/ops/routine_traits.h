#pragma once

#include <algorithm>

#include "core/ops/routine.h"

// How a worker runs a routine, as far as the cost model must know it too.
namespace cuboid {

// Whether it is one factorization, which idle threads can help with, and not many small ones.
constexpr bool IsFactorization(Routine::Method method) {
  using enum Routine::Method;
  return method != kSolveRows && method != kOuterRows && method != kSolveGrams;
}

// The type of its arithmetic. Float32 data gets float64 while that costs little.
constexpr ElementType ArithmeticOf(const Routine& routine, Shape first_operand) {
  constexpr int64_t kLargestCheapOrder = 256;
  const int64_t order = routine.method == Routine::Method::kSolve
                            ? first_operand.cols
                            : std::min(first_operand.rows, first_operand.cols);
  return IsFactorization(routine.method) && order > kLargestCheapOrder &&
                 routine.precision == routine.type
             ? routine.type
             : kDouble;
}

}  // namespace cuboid
