#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/host_device.h"
#include "core/ops/reduction.h"

namespace cuboid {

// One column of an unfinished reduction that has several rows. All zeros has met no cell.
struct LaneState {
  double count = 0;     // of the cells met; under an extreme, only whether there were any
  double value = 0;     // the sum under kMean, the extreme, or else the mean, which a norm leaves 0
  double detail = 0;    // the squared deviations from that mean, or the extreme's position
  double exponent = 0;  // moments take the cells in units of 2^exponent
};

inline constexpr double kLargestPlainCell = 0x1p400;

// Blue's scaling: in one of three units, no sum of squares of numbers up to this size overflows,
// and none loses a digit to underflow. Nearly always the unit is 1.
CUBOID_HOST_DEVICE inline double UnitExponent(double magnitude) {
  if (magnitude > kLargestPlainCell) return 600;
  return magnitude > 0 && magnitude < 1 / kLargestPlainCell ? -600 : 0;
}

// x · 2^exponent.
CUBOID_HOST_DEVICE inline double Scaled(double x, double exponent) {
  constexpr double kBeyondAll = 4096;
  if (exponent == 0) return x;
  return std::ldexp(x, static_cast<int>(std::fmax(-kBeyondAll, std::fmin(exponent, kBeyondAll))));
}

// Whether `a` is more extreme than `b`. Nothing is more extreme than NaN.
CUBOID_HOST_DEVICE inline bool IsMoreExtreme(ReduceOp op, double a, double b) {
  const bool least = op == ReduceOp::kMin || op == ReduceOp::kArgMin;
  return !(least ? a >= b : a <= b) && !std::isnan(b);
}

// Brings moments to the larger of their two units. Zeros are the same in any.
CUBOID_HOST_DEVICE inline void AgreeOnUnit(LaneState& a, LaneState& b) {
  LaneState& finer = a.exponent < b.exponent ? a : b;
  LaneState& coarser = a.exponent < b.exponent ? b : a;
  if (coarser.value == 0 && coarser.detail == 0) coarser.exponent = finer.exponent;
  const double shift = finer.exponent - coarser.exponent;
  finer = {finer.count, Scaled(finer.value, shift), Scaled(finer.detail, 2 * shift),
           coarser.exponent};
}

CUBOID_HOST_DEVICE inline LaneState MergeMoments(ReduceOp op, LaneState a, LaneState b) {
  if (a.exponent != b.exponent) AgreeOnUnit(a, b);
  const double count = a.count + b.count;
  if (!IsSpread(op)) return {count, a.value + b.value, a.detail + b.detail, a.exponent};
  // Chan, Golub and LeVeque
  const double shift = b.value - a.value;
  const double share = b.count / count;
  // Moving from the heavier side keeps the digits of a mean that is nearly zero.
  const double mean = share < 0.5 ? a.value + shift * share : b.value - shift * (a.count / count);
  return {count, mean, a.detail + b.detail + shift * share * shift * a.count, a.exponent};
}

[[gnu::always_inline]] CUBOID_HOST_DEVICE inline LaneState MergeLanes(ReduceOp op, LaneState a,
                                                                      LaneState b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  if (IsMoment(op)) return MergeMoments(op, a, b);
  if (IsMoreExtreme(op, a.value, b.value)) return a;
  if (IsMoreExtreme(op, b.value, a.value)) return b;
  return a.detail <= b.detail ? a : b;
}

[[gnu::always_inline]] CUBOID_HOST_DEVICE inline double FinishLane(const Reduction& reduction,
                                                                   LaneState lane) {
  if (reduction.op == ReduceOp::kNorm) return Scaled(std::sqrt(lane.detail), lane.exponent);
  if (lane.count == 0) return std::numeric_limits<double>::quiet_NaN();
  const double freedom = std::max(lane.count - reduction.ddof, 0.0);
  switch (reduction.op) {
    case ReduceOp::kMean:
      return Scaled(lane.value / lane.count, lane.exponent);
    case ReduceOp::kVariance:
      return Scaled(lane.detail / freedom, 2 * lane.exponent);
    case ReduceOp::kDeviation:
      return Scaled(std::sqrt(lane.detail / freedom), lane.exponent);
    case ReduceOp::kArgMin:
    case ReduceOp::kArgMax:
      return lane.detail;
    default:
      return lane.value;
  }
}

}  // namespace cuboid
