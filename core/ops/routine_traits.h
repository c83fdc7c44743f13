#pragma once

#include <algorithm>

#include "core/ops/routine.h"

// How a worker runs a routine, as far as the cost model must know it too.
namespace cuboid {

constexpr bool IsIterative(Routine::Method method) {
  return method >= Routine::Method::kRefineRows;
}

// Whether it is one factorization, which idle threads can help with, and not many small ones.
constexpr bool IsFactorization(Routine::Method method) {
  using enum Routine::Method;
  return method != kSolveRows && method != kOuterRows && method != kSolveGrams &&
         !IsIterative(method);
}

// The type of its arithmetic. Elimination magnifies rounding by the condition number, so it is
// always float64. Orthogonal transformations do not, and take float32 data as it is if that saves
// much. Iterations correct their own rounding.
constexpr ElementType ArithmeticOf(const Routine& routine, Shape first_operand) {
  using enum Routine::Method;
  constexpr double kMostCheapCells = 1 << 16;
  const Routine::Method method = routine.method;
  if (IsIterative(method)) return routine.type;
  const bool orthogonal =
      method == kQr || method == kQrR || method == kQrQ || method == kEigh || method == kSvd;
  const bool costly = orthogonal && first_operand.area() > kMostCheapCells;
  return costly && routine.precision == routine.type ? routine.type : kDouble;
}

}  // namespace cuboid
