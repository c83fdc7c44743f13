#include "cpu/packed_product.h"

#include <algorithm>
#include <array>

#include "core/base/memory_pool.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/packed_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/patches-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

// It is measured only with AVX2, and made for its registers.
#if HWY_TARGET == HWY_AVX2

// A sliver of a stays in the first-level cache while it meets all slivers of b's part, which lie in
// the second. So c is walked along its rows, and the processor sees it coming.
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

template <typename T>
HWY_INLINE void UpdatePatch(T alpha, Slivers<T> slivers, T beta, T* c, int64_t stride) {
  const hn::ScalableTag<T> tag;
#pragma GCC unroll 6
  for (int64_t i = 0; i < kPatchRows; ++i) __builtin_prefetch(c + i * stride + kPatchCols<T> - 1);
  const Patch<T> sums = MultiplySlivers(slivers);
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
