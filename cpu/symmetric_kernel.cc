#include "cpu/symmetric_kernel.h"

#include <array>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/symmetric_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <int64_t kCount, typename T>
HWY_INLINE void AddColumnsAtOnce(const Strided<T>& a, int64_t first, const T* x, T* y) {
  const hn::ScalableTag<T> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const int64_t end = a.rows;
  const int64_t stride = a.stride;
  const T* columns = a.data + first * stride;
  // Above this row lie the diagonal, and what does not fill a vector.
  const int64_t top = first + kCount + (end - first - kCount) % lanes;

  std::array<hn::Vec<decltype(tag)>, kCount> scales;
  std::array<hn::Vec<decltype(tag)>, kCount> dots;
  for (int64_t c = 0; c < kCount; ++c) {
    scales[c] = hn::Set(tag, x[first + c]);
    dots[c] = hn::Zero(tag);
  }
  for (int64_t i = top; i < end; i += lanes) {
    const auto xs = hn::LoadU(tag, x + i);
    auto ys = hn::LoadU(tag, y + i);
#pragma GCC unroll 8
    for (int64_t c = 0; c < kCount; ++c) {
      const auto cells = hn::LoadU(tag, columns + c * stride + i);
      ys = hn::MulAdd(cells, scales[c], ys);
      dots[c] = hn::MulAdd(cells, xs, dots[c]);
    }
    hn::StoreU(ys, tag, y + i);
  }
#pragma GCC unroll 8
  for (int64_t c = 0; c < kCount; ++c) {
    const int64_t j = first + c;
    const T* column = columns + c * stride;
    T dot = hn::ReduceSum(tag, dots[c]) + column[j] * x[j];
    for (int64_t i = j + 1; i < top; ++i) {
      y[i] += column[i] * x[j];
      dot += column[i] * x[i];
    }
    y[j] += dot;
  }
}

template <typename T>
void AddColumns(const Strided<T>& a, Range cols, const T* x, T* y) {
  constexpr int64_t kAtOnce = 6;  // two of the sixteen registers each
  int64_t j = cols.begin;
  for (; j + kAtOnce <= cols.end; j += kAtOnce) AddColumnsAtOnce<kAtOnce>(a, j, x, y);
  for (; j < cols.end; ++j) AddColumnsAtOnce<1>(a, j, x, y);
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

template <typename T>
void AddSymmetricColumns(const Strided<T>& a, Range cols, const T* x, T* y) {
  HWY_EXPORT_T(Targets, AddColumns<T>);
  HWY_DYNAMIC_DISPATCH_T(Targets)(a, cols, x, y);
}

template void AddSymmetricColumns(const Strided<float>&, Range, const float*, float*);
template void AddSymmetricColumns(const Strided<double>&, Range, const double*, double*);

}  // namespace cuboid
#endif
