#pragma once

#include <cstdint>
#include <span>

#include "core/base/geometry.h"
#include "core/data/block.h"

// Iterations on small symmetric systems A x = b, on the widest vectors that this processor has.
namespace cuboid {

// Zeros fill the arrays here to a length that whole vectors cover.
inline constexpr int64_t kRowPadding = 16;
constexpr int64_t PaddedLength(int64_t length) {
  return CeilDiv(length, kRowPadding) * kRowPadding;
}

// A = G + the sum of weight · fᵀ f over some rows f of a factor.
template <typename T>
struct RowSystem {
  int64_t unknowns = 0;
  const T* g_diagonal = nullptr;
  const T* g = nullptr;  // with padded rows. Null if it is all in its diagonal
  // A padded list, of rows that are not padded themselves.
  std::span<const T* const> factors;
  const T* weights = nullptr;
};

// Where a quadratic with this slope and curvature at `x` is least, among numbers that are not
// negative. Without curvature it goes down a slope to 0, and else stays. NaN gives NaN.
template <typename T>
T DescendCoordinate(T x, T slope, T curvature) {
  const T best = curvature <= 0 && slope <= 0 ? x : x - slope / (curvature <= 0 ? 0 : curvature);
  return best < 0 ? 0 : best;
}

template <typename T>
struct RowKernels {
  static constexpr int64_t kStripRows = 256 / sizeof(T);
  static constexpr int64_t kScratchVectors = 4;

  // Conjugate gradients with Jacobi's preconditioner. `b` is overwritten, and `scratch` has room
  // for `kScratchVectors` like it.
  void (*refine)(const RowSystem<T>& system, int64_t steps, T* b, T* x, T* scratch);
  // Coordinate descent over x ≥ 0. `scratch` has room for `unknowns` + 1 lists like the system's,
  // and for one more vector.
  void (*sweep)(const RowSystem<T>& system, int64_t steps, T* b, T* x, T* scratch);
  // The same for `kStripRows` systems with A = G, one in each column of `b` and `x`.
  void (*sweep_strip)(DenseView<const T> g, int64_t steps, const T* b, T* x);
};

template <typename T>
RowKernels<T> RowKernelsFor();

}  // namespace cuboid
