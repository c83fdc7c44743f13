#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "core/base/geometry.h"

// Winograd's form of Strassen's algorithm: 7 products and 15 additions a level. The order is
// Douglas's, which needs only two temporaries, since it works in the quadrants of the result.
namespace cuboid {

// Above this, one level is faster than OpenBLAS, as measured in docs/gpu.md.
inline constexpr int64_t kCpuStrassenCutoff = 1536;

// A `Matrix` is a cheap handle that keeps its cells alive. Operations take effect in the order of
// the calls, and the result of an addition may be one of its operands.
template <typename Backend, typename Matrix = Backend::Matrix>
concept StrassenBackend = requires(Backend backend, const Matrix m, Region region, bool add) {
  { m.shape() } -> std::same_as<Shape>;
  { m.Window(region) } -> std::same_as<Matrix>;
  { backend.Allocate(m.shape()) } -> std::same_as<Matrix>;
  backend.Add(m, m, m);            // the first = the second + the third
  backend.Subtract(m, m, m);       // the first = the second - the third
  backend.Multiply(m, m, m, add);  // the first = or += the second @ the third
};

// Whether a product of this shape and common dimension is halved at least once.
constexpr bool StrassenApplies(Shape product, int64_t inner, int64_t cutoff) {
  return std::min({product.rows, product.cols, inner}) > std::max<int64_t>(cutoff, 1);
}

// c = a @ b, halving until a side is at most `cutoff`. For squares, the temporaries of all levels
// together take less than 2/3 of c. A NaN or an infinity spreads beyond its row or column.
template <StrassenBackend Backend, typename Matrix = Backend::Matrix>
void Strassen(Backend& on, const Matrix& c, const Matrix& a, const Matrix& b, int64_t cutoff) {
  const auto [rows, cols] = c.shape();
  const int64_t inner = a.shape().cols;
  if (!StrassenApplies(c.shape(), inner, cutoff)) {
    on.Multiply(c, a, b, false);
    return;
  }
  const int64_t m = rows / 2;
  const int64_t n = cols / 2;
  const int64_t k = inner / 2;
  struct Quadrants {
    Matrix top_left, top_right, bottom_left, bottom_right;
  };
  const auto quarter = [](const Matrix& whole, int64_t height, int64_t width) {
    const auto at = [&](int64_t down, int64_t right) {
      return whole.Window(Region::Of({height, width}).Shifted(down, right));
    };
    return Quadrants{at(0, 0), at(0, width), at(height, 0), at(height, width)};
  };
  const auto [a11, a12, a21, a22] = quarter(a, m, k);
  const auto [b11, b12, b21, b22] = quarter(b, k, n);
  const auto [c11, c12, c21, c22] = quarter(c, m, n);
  const Matrix x = on.Allocate({m, std::max(k, n)});
  const Matrix s = x.Window(Region::Of({m, k}));
  const Matrix p1 = x.Window(Region::Of({m, n}));
  const Matrix t = on.Allocate({k, n});

  // clang-format off
  on.Subtract(s, a11, a21);              // S3
  on.Subtract(t, b22, b12);              // T3
  Strassen(on, c21, s, t, cutoff);       // P7 = S3 T3
  on.Add(s, a21, a22);                   // S1
  on.Subtract(t, b12, b11);              // T1
  Strassen(on, c22, s, t, cutoff);       // P5 = S1 T1
  on.Subtract(s, s, a11);                // S2 = S1 - A11
  on.Subtract(t, b22, t);                // T2 = B22 - T1
  Strassen(on, c12, s, t, cutoff);       // P6 = S2 T2
  on.Subtract(s, a12, s);                // S4 = A12 - S2
  Strassen(on, c11, s, b22, cutoff);     // P3 = S4 B22
  Strassen(on, p1, a11, b11, cutoff);    // P1
  on.Add(c12, p1, c12);                  // U2 = P1 + P6
  on.Add(c21, c12, c21);                 // U3 = U2 + P7
  on.Add(c12, c12, c22);                 // U4 = U2 + P5
  on.Add(c22, c21, c22);                 // C22 = U3 + P5
  on.Add(c12, c12, c11);                 // C12 = U4 + P3
  on.Subtract(t, t, b21);                // T4 = T2 - B21
  Strassen(on, c11, a22, t, cutoff);     // P4 = A22 T4
  on.Subtract(c21, c21, c11);            // C21 = U3 - P4
  Strassen(on, c11, a12, b21, cutoff);   // P2
  on.Add(c11, p1, c11);                  // C11 = P1 + P2
  // clang-format on

  // An odd side leaves one row or column over.
  const auto peel = [&](Range i, Range j, Range depth) {
    if (i.empty() || j.empty() || depth.empty()) return;
    on.Multiply(c.Window({i, j}), a.Window({i, depth}), b.Window({depth, j}), depth.begin > 0);
  };
  peel({0, 2 * m}, {0, 2 * n}, {2 * k, inner});
  peel({0, 2 * m}, {2 * n, cols}, {0, inner});
  peel({2 * m, rows}, {0, cols}, {0, inner});
}

}  // namespace cuboid
