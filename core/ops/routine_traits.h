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
  constexpr double kMostCheapCells = 1 << 16;
  const Shape factored = routine.method == Routine::Method::kSolve
                             ? Shape{first_operand.cols, first_operand.cols}
                             : first_operand;
  const bool costly = IsFactorization(routine.method) && factored.area() > kMostCheapCells;
  return costly && routine.precision == routine.type ? routine.type : kDouble;
}

}  // namespace cuboid
