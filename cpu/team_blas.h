#pragma once

// BLAS for a team. Each call is cut into pieces of a tenth of a second at most, which one thread
// each does. The element type is float or double.

#include <algorithm>

#include "cpu/blas.h"
#include "cpu/team.h"

namespace cuboid {

// Calls `band(range)` for bands of `lines` rows or columns of this length, each fit for the cache.
void ForEachBand(int64_t lines, int64_t length, Team& team, const auto& band) {
  constexpr int64_t kCells = 1 << 16;
  constexpr int64_t kFewestLines = 16;
  team.ForEachRange(lines, std::max(kFewestLines, kCells / std::max<int64_t>(length, 1)), band);
}

template <typename T>
void SetToZero(Strided<T> a, Team& team);

// c = alpha a b + beta c. If beta is 0, c is not read.
template <typename T>
void MultiplyAdd(T alpha, Strided<T> a, Strided<T> b, T beta, Strided<T> c, Team& team);

// c -= a aᵀ, in these columns of its lower triangle.
template <typename T>
void SubtractGram(Strided<T> a, Strided<T> c, Range cols, Team& team);

// c += alpha (a bᵀ + b aᵀ), in its lower triangle. All three go by columns.
template <typename T>
void AddSymmetricPair(T alpha, Strided<T> a, Strided<T> b, Strided<T> c, Team& team);

// y = a x, from the lower triangle of a symmetric matrix that goes by columns.
template <typename T>
void MultiplySymmetric(Strided<T> a, const T* x, T* y, Team& team);

// b = t⁻¹ b
template <typename T>
void SolveTriangle(Triangle<T> t, Strided<T> b, Team& team);

}  // namespace cuboid
