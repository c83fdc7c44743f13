#include "cpu/packed_product.h"

#include <algorithm>
#include <array>

#include "core/base/memory_pool.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/packed_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

// It is measured only with AVX2, and made for its registers.
#if HWY_TARGET == HWY_AVX2

namespace hn = hwy::HWY_NAMESPACE;

// A patch of c stays in twelve of the sixteen registers. A sliver of a, as tall as the patch, stays
// in the first-level cache while it meets all slivers of b's part, which lie in the second. So c is
// walked along its rows, and the processor sees it coming.
constexpr int64_t kPatchRows = 6;
template <typename T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr int64_t kPatchCols = 2 * kLanes<T>;

constexpr int64_t kPartDepth = 256;
constexpr int64_t kPartRows = 174 * kPatchRows;  // all of a block
template <typename T>
constexpr int64_t kPartCols = 12 * kPatchCols<T>;

// Like OpenBLAS's own, it belongs to the thread and lies outside the worker's budget.
std::byte* PackingSpace() {
  thread_local MemoryPool pool;
  thread_local const Buffer space =
      pool.Allocate((kPartRows + kPartCols<double>)*kPartDepth * sizeof(double));
  return space.data();
}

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

template <typename T>
struct Slivers {
  const T* a;
  const T* b;
  int64_t depth;
};

template <typename T>
HWY_INLINE void UpdatePatch(T alpha, Slivers<T> slivers, T beta, T* c, int64_t stride) {
  const hn::ScalableTag<T> tag;
  auto [a, b, depth] = slivers;
  std::array<hn::Vec<decltype(tag)>, 2 * kPatchRows> sums;
  sums.fill(hn::Zero(tag));
#pragma GCC unroll 6
  for (int64_t i = 0; i < kPatchRows; ++i) __builtin_prefetch(c + i * stride + kPatchCols<T> - 1);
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
#pragma GCC unroll 12
  for (int64_t n = 0; n < 2 * kPatchRows; ++n) {
    T* cells = c + n / 2 * stride + n % 2 * kLanes<T>;
    const auto old = beta == 0 ? hn::Zero(tag) : hn::Mul(hn::Set(tag, beta), hn::LoadU(tag, cells));
    hn::StoreU(hn::MulAdd(hn::Set(tag, alpha), sums[n], old), tag, cells);
  }
}

// For less than a patch.
template <typename T>
HWY_NOINLINE void UpdateEdge(T alpha, Slivers<T> slivers, T beta, DenseView<T> c) {
  std::array<T, kPatchRows * kPatchCols<T>> patch{};
  for (int64_t i = 0; i < c.rows; ++i) std::copy_n(c.Row(i), c.cols, &patch[i * kPatchCols<T>]);
  UpdatePatch(alpha, slivers, beta, patch.data(), kPatchCols<T>);
  for (int64_t i = 0; i < c.rows; ++i) std::copy_n(&patch[i * kPatchCols<T>], c.cols, c.Row(i));
}

template <typename T>
HWY_NOINLINE void UpdatePart(T alpha, Slivers<T> packed, T beta, DenseView<T> c) {
  for (int64_t i = 0; i < c.rows; i += kPatchRows) {
    for (int64_t j = 0; j < c.cols; j += kPatchCols<T>) {
      const Slivers<T> slivers{packed.a + i * packed.depth, packed.b + j * packed.depth,
                               packed.depth};
      const Region patch{{i, i + kPatchRows}, {j, j + kPatchCols<T>}};
      if (patch.rows.end <= c.rows && patch.cols.end <= c.cols) {
        UpdatePatch(alpha, slivers, beta, c.Row(i) + j, c.stride);
      } else {
        UpdateEdge(alpha, slivers, beta, c.Window(patch.Intersect(Region::Of({c.rows, c.cols}))));
      }
    }
  }
}

// `c` goes by rows.
template <typename T>
bool TryProduct(T alpha, const Strided<const T>& a, const Strided<const T>& b, T beta,
                const Strided<T>& c) {
  if (c.rows < 8 * kPatchRows || c.cols < 4 * kPatchCols<T> || c.rows * c.cols < 128 * 128 ||
      a.cols < 16)
    return false;
  T* packed_b = reinterpret_cast<T*>(PackingSpace());
  T* packed_a = packed_b + kPartCols<T> * kPartDepth;
  const int64_t bands = CeilDiv(c.rows, kPartRows);
  const int64_t rounds = CeilDiv(a.cols, kPartDepth);
  for (int64_t n = 0; n < bands * rounds; ++n) {
    const Range rows = EvenPart(c.rows, bands, n / rounds);
    const Range inner = EvenPart(a.cols, rounds, n % rounds);
    Pack<kPatchRows>(a.Window(rows, inner), packed_a);
    for (int64_t j = 0; j < c.cols; j += kPartCols<T>) {
      const Range cols{j, std::min(c.cols, j + kPartCols<T>)};
      Pack<kPatchCols<T>>(b.Window(inner, cols).Transposed(), packed_b);
      UpdatePart<T>(alpha, {packed_a, packed_b, inner.size()}, inner.begin == 0 ? beta : 1,
                    c.Window(rows, cols).AsStored());
    }
  }
  return true;
}

#else

template <typename T>
bool TryProduct(T /*alpha*/, const Strided<const T>& /*a*/, const Strided<const T>& /*b*/,
                T /*beta*/, const Strided<T>& /*c*/) {
  return false;
}

#endif

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

template <typename T>
bool TryPackedProduct(T alpha, Strided<const T> a, Strided<const T> b, T beta, Strided<T> c) {
  if (!c.by_rows)
    return TryPackedProduct(alpha, b.Transposed(), a.Transposed(), beta, c.Transposed());
  HWY_EXPORT_T(Targets, TryProduct<T>);
  return HWY_DYNAMIC_DISPATCH_T(Targets)(alpha, a, b, beta, c);
}

template bool TryPackedProduct(float, Strided<const float>, Strided<const float>, float,
                               Strided<float>);
template bool TryPackedProduct(double, Strided<const double>, Strided<const double>, double,
                               Strided<double>);

}  // namespace cuboid
#endif
