#pragma once

#include <cmath>
#include <random>
#include <source_location>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/base/geometry.h"

// The reference: matrices as arrays of doubles, and loops that can be checked by eye.
namespace cuboid::gpu {

struct Plain {
  explicit Plain(Shape shape) : shape(shape), cells(shape.rows * shape.cols) {}

  static Plain Of(Shape shape, const auto& cell) {
    Plain made(shape);
    for (int64_t i = 0; i < shape.rows; ++i) {
      for (int64_t j = 0; j < shape.cols; ++j) made(i, j) = cell(i, j);
    }
    return made;
  }
  // Small integers, so that sums and products are exact in either type.
  static Plain Random(Shape shape, uint64_t seed, double density = 1) {
    std::mt19937_64 random(seed);
    return Of(shape, [&](int64_t, int64_t) {
      const uint64_t bits = random();
      const bool stored = static_cast<double>(bits >> 32) < density * 0x1p32;
      return stored ? static_cast<double>(bits % 9) - 4 : 0;
    });
  }

  double& operator()(int64_t i, int64_t j) { return cells[i * shape.cols + j]; }
  double operator()(int64_t i, int64_t j) const { return cells[i * shape.cols + j]; }

  Plain Transposed() const {
    return Of(shape.Transposed(), [this](int64_t i, int64_t j) { return (*this)(j, i); });
  }
  Plain Window(const Region& window) const {
    return Of(window.shape(), [&](int64_t i, int64_t j) {
      return (*this)(window.rows.begin + i, window.cols.begin + j);
    });
  }

  Shape shape;
  std::vector<double> cells;
};

inline Plain Product(const Plain& a, const Plain& b) {
  Plain c({a.shape.rows, b.shape.cols});
  for (int64_t i = 0; i < a.shape.rows; ++i) {
    for (int64_t k = 0; k < a.shape.cols; ++k) {
      for (int64_t j = 0; j < b.shape.cols; ++j) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

inline void Require(bool holds, const std::string& what,
                    std::source_location where = std::source_location::current()) {
  if (holds) return;
  throw std::logic_error(where.file_name() + (":" + std::to_string(where.line())) + ": " + what);
}

// NaN equals NaN. The tolerance is relative, for numbers beyond 1.
inline void RequireEqual(const Plain& actual, const Plain& expected, double tolerance = 0,
                         std::source_location where = std::source_location::current()) {
  Require(actual.shape == expected.shape, "the shapes differ", where);
  for (size_t n = 0; n < actual.cells.size(); ++n) {
    const double a = actual.cells[n];
    const double b = expected.cells[n];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (std::isfinite(b) && std::abs(a - b) <= tolerance * std::max(std::abs(b), 1.0)) continue;
    Require(false,
            "cell " + std::to_string(n) + " is " + std::to_string(a) + ", not " + std::to_string(b),
            where);
  }
}

}  // namespace cuboid::gpu
