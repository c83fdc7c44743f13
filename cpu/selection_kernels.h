#pragma once

#include <cstdint>
#include <span>

#include "core/base/geometry.h"

// Loops that pick some of many numbers, on the widest vectors that this processor has.
namespace cuboid {

// Room that a kernel may overwrite beyond the end of what it gives.
inline constexpr int64_t kSelectionPadding = 16;

// Lists where in `columns` those of `wanted` are, and tells how many. `found` has room for all.
int64_t FindColumns(std::span<const uint32_t> columns, Range wanted, uint32_t* found);

template <typename T>
struct RankingKernels {
  static constexpr int64_t kMostCompared = 64;

  // A bit for each of the values, set if value · sign > bar.
  uint64_t (*above)(std::span<const T> values, T sign, T bar);
  // Copies the values from `low` to `high` to `out`, and gives those.
  std::span<const T> (*within)(std::span<const T> values, T low, T high, T* out);
  // Counting from 1. NaN if there are fewer than `k` other keys. `scratch` has room for all.
  T (*kth_largest)(std::span<const T> keys, int64_t k, T* scratch);
};

template <typename T>
RankingKernels<T> RankingKernelsFor();

}  // namespace cuboid
