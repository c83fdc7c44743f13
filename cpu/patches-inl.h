// The innermost part of a dense product. Highway includes it once for each instruction set.
#if defined(CUBOID_CPU_PATCHES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUBOID_CPU_PATCHES_INL_H
#undef CUBOID_CPU_PATCHES_INL_H
#else
#define CUBOID_CPU_PATCHES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "cpu/strided.h"

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A patch of a product has two vectors in each row, and stays in twelve registers.
inline constexpr int64_t kPatchRows = 6;
template <typename T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr int64_t kPatchCols = 2 * kLanes<T>;
template <typename T>
using Patch = std::array<hn::Vec<hn::ScalableTag<T>>, 2 * kPatchRows>;

// Eight columns at a time, so that few pages and cache sets are in use at once.
template <int64_t kHeight, typename T>
void PackByColumns(Strided<const T> in, T* HWY_RESTRICT out) {
  constexpr int64_t kAtOnce = 8;
  for (int64_t first = 0; first < in.cols; first += kAtOnce) {
    const int64_t end = std::min(first + kAtOnce, in.cols);
    for (int64_t i = 0; i < in.rows; i += kHeight) {
      for (int64_t k = first; k < end; ++k) {
        const T* cells = in.data + k * in.stride + i;
        __builtin_prefetch(cells + kAtOnce * in.stride);
        hwy::CopyBytes<kHeight * sizeof(T)>(cells, out + i * in.cols + k * kHeight);
      }
    }
  }
}

// Two rows at a time are zipped, so that each pair of cells is one store.
template <int64_t kHeight, typename T>
void PackByRows(Strided<const T> in, T* HWY_RESTRICT out) {
  const hn::Full128<T> tag;
  constexpr int64_t kStep = hn::MaxLanes(tag);
  const auto put = [&](auto pairs, T* to) HWY_ATTR {
    if constexpr (kStep == 2) {
      hn::StoreU(pairs, tag, to);
    } else {
      const hn::Half<decltype(tag)> half;
      hn::StoreU(hn::LowerHalf(half, pairs), half, to);
      hn::StoreU(hn::UpperHalf(half, pairs), half, to + kHeight);
    }
  };
  for (int64_t top = 0; top < in.rows; top += kHeight) {
    const T* rows = in.data + top * in.stride;
    int64_t k = 0;
    for (; k + kStep <= in.cols; k += kStep, out += kStep * kHeight) {
#pragma GCC unroll 8
      for (int64_t i = 0; i < kHeight; i += 2) {
        const auto upper = hn::LoadU(tag, rows + i * in.stride + k);
        const auto lower = hn::LoadU(tag, rows + (i + 1) * in.stride + k);
        put(hn::InterleaveLower(tag, upper, lower), out + i);
        put(hn::InterleaveUpper(tag, upper, lower), out + i + kStep / 2 * kHeight);
      }
    }
    for (; k < in.cols; ++k) {
      for (int64_t i = 0; i < kHeight; ++i) *out++ = rows[i * in.stride + k];
    }
  }
}

// Lays out slivers of `kHeight` rows, each column by column. Zeros fill the last.
template <int64_t kHeight, typename T>
void Pack(Strided<const T> in, T* out) {
  const int64_t whole = in.rows / kHeight * kHeight;
  (in.by_rows ? PackByRows<kHeight, T> : PackByColumns<kHeight, T>)(in.Rows({0, whole}), out);
  if (whole == in.rows) return;
  out += whole * in.cols;
  for (int64_t k = 0; k < in.cols; ++k) {
    for (int64_t i = whole; i < whole + kHeight; ++i) *out++ = i < in.rows ? in(i, k) : 0;
  }
}

// Packed `kPatchRows` and `kPatchCols` high. The second is aligned.
template <typename T>
struct Slivers {
  const T* a;
  const T* b;
  int64_t depth;
};

// a @ b.T.
template <typename T>
HWY_INLINE Patch<T> MultiplySlivers(Slivers<T> slivers) {
  const hn::ScalableTag<T> tag;
  auto [a, b, depth] = slivers;
  Patch<T> sums;
  sums.fill(hn::Zero(tag));
#pragma GCC unroll 4
  for (int64_t k = 0; k < depth; ++k, a += kPatchRows, b += kPatchCols<T>) {
    const auto left = hn::Load(tag, b);
    const auto right = hn::Load(tag, b + kLanes<T>);
#pragma GCC unroll 6
    for (int64_t i = 0; i < kPatchRows; ++i) {
      const auto cell = hn::Set(tag, a[i]);
      sums[2 * i] = hn::MulAdd(cell, left, sums[2 * i]);
      sums[2 * i + 1] = hn::MulAdd(cell, right, sums[2 * i + 1]);
    }
  }
  return sums;
}

}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
