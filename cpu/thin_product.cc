#include "cpu/thin_product.h"

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/thin_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A patch of c stays in registers: two vectors of this many rows, or three of half as many.
constexpr int64_t kPatchRows = 6;

// Both operands' parts stay in the first-level cache while all patches go over them.
constexpr int64_t kPartBytes = 16 << 10;
constexpr int64_t kLeastPartDepth = 64;

template <typename T>
struct Part {
  Strided<const T> a;
  Strided<const T> b;  // by rows
  DenseView<T> c;
  bool adding;
};

// A last vector that would jut out of c moves left, and repeats some of its neighbour's sums.
template <int64_t kRows, int64_t kVectors, class D, typename T>
HWY_INLINE void UpdatePatch(D tag, const Part<T>& part, int64_t top, int64_t left) {
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  const int64_t last = std::min((kVectors - 1) * kLanes, part.c.cols - kLanes - left);
  const auto offset = [last](int64_t v) { return v + 1 < kVectors ? v * kLanes : last; };
  const int64_t down = part.a.row_step();
  const int64_t along = part.a.col_step();
  const T* a = &part.a(top, 0);
  const T* b = &part.b(0, left);
  std::array<hn::Vec<D>, kRows * kVectors> sums;
  sums.fill(hn::Zero(tag));
#pragma GCC unroll 2
  for (int64_t k = part.a.cols; k > 0; --k, a += along, b += part.b.stride) {
#pragma GCC unroll 12
    for (int64_t n = 0; n < kRows * kVectors; ++n) {
      sums[n] = hn::MulAdd(hn::Set(tag, a[n / kVectors * down]),
                           hn::LoadU(tag, b + offset(n % kVectors)), sums[n]);
    }
  }
  T* c = part.c.Row(top) + left;
  const auto cells = [&](int64_t n) {
    return c + n / kVectors * part.c.stride + offset(n % kVectors);
  };
  if (part.adding) {
#pragma GCC unroll 12
    for (int64_t n = 0; n < kRows * kVectors; ++n)
      sums[n] = hn::Add(sums[n], hn::LoadU(tag, cells(n)));
  }
#pragma GCC unroll 12
  for (int64_t n = 0; n < kRows * kVectors; ++n) hn::StoreU(sums[n], tag, cells(n));
}

// No patch of one vector follows another, since a moved vector must share its neighbour's patch.
template <int64_t kRows, class D, typename T>
HWY_INLINE void UpdateRows(D tag, const Part<T>& part, int64_t top, bool upper) {
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  int64_t left = upper ? std::min(top, part.c.cols - kLanes) / kLanes * kLanes : 0;
  int64_t vectors = CeilDiv(part.c.cols - left, kLanes);
  if (vectors == 1) return UpdatePatch<kRows, 1>(tag, part, top, left);
  for (; vectors != 0 && vectors != 3; vectors -= 2, left += 2 * kLanes)
    UpdatePatch<kRows, 2>(tag, part, top, left);
  constexpr int64_t kFewerRows = std::min(kRows, kPatchRows / 2);
  for (int64_t i = 0; vectors == 3 && i < kRows; i += kFewerRows)
    UpdatePatch<kFewerRows, 3>(tag, part, top + i, left);
}

// `a` goes by columns.
template <typename T>
HWY_INLINE void Prefetch(Strided<const T> a) {
  constexpr int64_t kPerLine = 64 / sizeof(T);
  for (int64_t k = 0; k < a.cols; ++k) {
    for (int64_t i = 0; i < a.rows; i += kPerLine) __builtin_prefetch(&a(i, k), 0, 2);
  }
}

// On the widest vectors that fit in a row of c.
template <typename T, size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>())>
void MultiplyThin(const Strided<const T>& a, const Strided<const T>& b, bool adding, bool upper,
                  const DenseView<T>& c) {
  if constexpr (kLanes > 1) {
    if (c.cols < int64_t{kLanes}) return MultiplyThin<T, kLanes / 2>(a, b, adding, upper, c);
  }
  const hn::CappedTag<T, kLanes> tag;
  const int64_t bytes_per_step = (upper ? c.cols : c.rows + c.cols) * int64_t{sizeof(T)};
  const int64_t depth =
      a.by_rows ? a.cols : std::clamp<int64_t>(kPartBytes / bytes_per_step, kLeastPartDepth, 256);
  for (int64_t first = 0; first < a.cols; first += depth) {
    const Range inner{first, std::min(first + depth, a.cols)};
    const Part<T> part{a.Cols(inner), b.Rows(inner), c, adding || first > 0};
    // Each band of patches fetches its share of the next part.
    const int64_t ahead = std::min(depth, a.cols - inner.end);
    const int64_t bands = c.rows / kPatchRows;
    for (int64_t band = 0; band < bands; ++band) {
      if (ahead > 0) Prefetch(a.Cols(EvenPart(ahead, bands, band).Shifted(inner.end)));
      UpdateRows<kPatchRows>(tag, part, band * kPatchRows, upper);
    }
    int64_t top = bands * kPatchRows;
    for (; top + 2 <= c.rows; top += 2) UpdateRows<2>(tag, part, top, upper);
    if (top < c.rows) UpdateRows<1>(tag, part, top, upper);
  }
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {
namespace {

// Beyond these, packing pays. Longer strides would crowd into few sets of the cache.
constexpr int64_t kWidest = 48;
constexpr int64_t kWidestGram = 200;
constexpr int64_t kLongestSide = 256;
constexpr int64_t kLongestStride = 512;

template <typename T>
bool TryThin(Strided<const T> a, Strided<const T> b, bool adding, bool upper, DenseView<T> c) {
  const bool few_columns = c.cols <= (upper ? kWidestGram : kWidest);
  const bool near = b.stride <= kLongestStride &&
                    (a.by_rows ? a.cols <= kLongestSide : a.stride <= kLongestStride);
  if (!few_columns || !near || !b.by_rows || c.rows < 2 || c.cols < 2 || a.cols == 0) return false;
  HWY_EXPORT_T(Targets, MultiplyThin<T>);
  HWY_DYNAMIC_DISPATCH_T(Targets)(a, b, adding, upper, c);
  return true;
}

}  // namespace

template <typename T>
bool TryThinProduct(Strided<const T> a, Strided<const T> b, bool adding, DenseView<T> c) {
  return TryThin(a, b, adding, /*upper=*/false, c);
}

template <typename T>
bool TryThinGram(Strided<const T> a, bool adding, DenseView<T> c) {
  return TryThin(a, a.Transposed(), adding, /*upper=*/true, c);
}

template bool TryThinProduct(Strided<const float>, Strided<const float>, bool, DenseView<float>);
template bool TryThinProduct(Strided<const double>, Strided<const double>, bool, DenseView<double>);
template bool TryThinGram(Strided<const float>, bool, DenseView<float>);
template bool TryThinGram(Strided<const double>, bool, DenseView<double>);

}  // namespace cuboid
#endif
