#pragma once

#include <bit>
#include <cstdint>

#include "cpu/walk.h"

namespace cuboid {

// A panel is a few columns of a dense matrix, packed row after row: so few that one row fits in
// vector registers, and that the rows which a sparse matrix uses most stay in the cache.
// The widths are the same on every processor: ten AVX2 vectors at most.
template <typename T>
inline constexpr int64_t kPanelWidthStep = 32 / sizeof(T);
template <typename T>
inline constexpr int64_t kMaxPanelWidth = 10 * kPanelWidthStep<T>;

// The width to which a panel of this many columns is padded.
template <typename T>
constexpr int64_t PanelWidth(int64_t cols) {
  if (cols < kPanelWidthStep<T>) return static_cast<int64_t>(std::bit_ceil<uint64_t>(cols));
  return CeilDiv(cols, kPanelWidthStep<T>) * kPanelWidthStep<T>;
}

// `in`, `sums`, `left` and `right` are panels, and do not overlap.
template <typename T>
struct PanelKernels {
  // sums += sparse @ in. It meets each row of `sums` once, so they may lie `stride` apart.
  void (*gather)(const SparseWindow<T>& sparse, const T* in, T* sums, int64_t stride);
  // sums += sparse.T @ in
  void (*scatter)(const SparseWindow<T>& sparse, const T* in, T* sums);
  // values += left @ right.T, at the window's cells. `values` line up with its view's.
  void (*sample)(const SparseWindow<T>& sparse, const T* left, const T* right, T* values);
};

// The kernels for panels of `PanelWidth(cols)`, on the widest vectors that this processor has.
template <typename T>
PanelKernels<T> PanelKernelsFor(int64_t cols);

}  // namespace cuboid
