#pragma once

#include <cmath>

#include "core/base/host_device.h"

// What the methods of `solve_rows` trust, on any back end. `epsilon` is that of the data.
namespace cuboid {

// Of two cells that mirror each other, and the diagonal cells of their rows.
CUBOID_HOST_DEVICE inline bool AreSymmetric(double lower, double upper, double diagonal,
                                            double other_diagonal, double epsilon) {
  const double scale = std::sqrt(std::abs(diagonal)) * std::sqrt(std::abs(other_diagonal));
  return std::abs(lower - upper) <= 4 * epsilon * scale;
}

// Whether elimination has left a diagonal cell half of its digits.
CUBOID_HOST_DEVICE inline bool IsClearPivot(double pivot, double cell, double epsilon) {
  return pivot > 0 && pivot > std::sqrt(epsilon) * cell;
}

// The share of the squared right-hand side below which a squared residual is only rounding. Steps
// along such a residual would be long, and at random, if the system is singular.
constexpr double ResidualNoise(double epsilon) { return 16 * epsilon * epsilon; }

}  // namespace cuboid
