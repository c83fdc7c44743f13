#include "core/ops/routine.h"

#include <algorithm>

namespace cuboid {

RoutineCost CostOf(const Routine& routine, std::span<const OperandSize> operands) {
  const auto m = static_cast<double>(operands[0].shape.rows);
  const auto n = static_cast<double>(operands[0].shape.cols);
  const double k = std::min(m, n);
  const auto cost = [](double flops, double scratch_cells) {
    return RoutineCost{flops, scratch_cells * sizeof(double)};
  };
  // Two small squares for each panel of reflectors, and two bands as tall as it is wide.
  const double panels = std::min(k / 4, 512.0) * (k + n);
  using enum Routine::Method;
  const auto steps = static_cast<double>(routine.steps);
  switch (routine.method) {
    case kSolve:
      return cost(n * n * (2 * n / 3 + 2 * m), n * n);
    case kCholesky:
      return cost(n * n * n / 3, 0);
    case kDivideByLt:
    case kDivideByL:
      return cost(m * n * n, n * n);
    case kQrR:
      return cost(2 * m * n * k, m * n + panels);
    case kQrQ:
      return cost(6 * m * n * k, m * n + std::max(k * k, panels));
    case kEigh:
      return cost(5 * n * n * n, 2 * n * n);
    case kSvd:
      return cost(n * n * (8 * m + 4 * n), m * n + 4 * n * n);
    case kSolveRows:
      return cost(n * n * (2 * operands[1].cells + m * n),
                  operands[2].shape.area() + 2 * operands[1].cells + 4 * n * n);
    case kOuterRows:
      return cost(m * n * n, m * n);
    case kSolveGrams:
      return cost(m * n * n * n, operands[1].shape.area() + 4 * n * n);
    case kQr:
      return cost(4 * m * n * k, m * n + panels);
    case kInvert:
      return cost(2 * n * n * n, n * n);
    case kLogDet:
      return cost(2 * n * n * n / 3, n * n);
    case kRefineRows:
    case kSweepRows:  // F may have to be copied, and a sweep copies what one row needs of it
      return cost(2 * n * (steps + 1) * (2 * operands[2].cells + m * n),
                  (routine.method == kSweepRows ? 2 : 1) * operands[3].shape.area() +
                      2 * operands[2].cells + m * n + n * n);
    case kSweepGrams:
      return cost(2 * (steps + 1) * m * n * n, operands[2].shape.area() + m * n + 4 * n * n);
    case kSweep:
      return cost(2 * steps * m * n * n, n * (n + 256));
  }
  return {};
}

}  // namespace cuboid
