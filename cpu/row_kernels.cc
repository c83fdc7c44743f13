#include "cpu/row_kernels.h"

#include <algorithm>
#include <utility>

#include "core/ops/row_system.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/row_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// NOLINTBEGIN(*-avoid-c-arrays): a template drops the alignment of vectors

// So many sums are under way at once, which hides the latency of each addition.
constexpr int64_t kAtOnce = 8;

// Two of its vectors divide any padded array.
template <typename T>
using PaddedTag = hn::CappedTag<T, kRowPadding / 2>;

template <typename T>
HWY_INLINE T Dot(const T* a, const T* b, int64_t length) {
  const PaddedTag<T> tag;
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  auto even = hn::Zero(tag);
  auto odd = hn::Zero(tag);
  for (int64_t at = 0; at < length; at += 2 * kLanes) {
    even = hn::MulAdd(hn::LoadU(tag, a + at), hn::LoadU(tag, b + at), even);
    odd = hn::MulAdd(hn::LoadU(tag, a + at + kLanes), hn::LoadU(tag, b + at + kLanes), odd);
  }
  return hn::ReduceSum(tag, hn::Add(even, odd));
}

// out = a · b, cell by cell
template <typename T>
HWY_INLINE void Scale(const T* a, const T* b, int64_t length, T* out) {
  const PaddedTag<T> tag;
  for (int64_t at = 0; at < length; at += hn::MaxLanes(tag))
    hn::StoreU(hn::Mul(hn::LoadU(tag, a + at), hn::LoadU(tag, b + at)), tag, out + at);
}

// out = scale · a + b
template <typename T>
HWY_INLINE void ScaleAndAdd(T scale, const T* a, const T* b, int64_t length, T* out) {
  const PaddedTag<T> tag;
  for (int64_t at = 0; at < length; at += hn::MaxLanes(tag)) {
    hn::StoreU(hn::MulAdd(hn::Set(tag, scale), hn::LoadU(tag, a + at), hn::LoadU(tag, b + at)), tag,
               out + at);
  }
}

// 0 stands for the inverse of what is not positive.
template <typename T>
HWY_INLINE void Invert(T* cells, int64_t length) {
  const PaddedTag<T> tag;
  for (int64_t at = 0; at < length; at += hn::MaxLanes(tag)) {
    const auto some = hn::LoadU(tag, cells + at);
    hn::StoreU(hn::IfThenZeroElse(hn::Le(some, hn::Zero(tag)), hn::Div(hn::Set(tag, 1), some)), tag,
               cells + at);
  }
}

// Adds up multiples of a factor's rows, which it reads in place. Their last vector overlaps the one
// before it, so that no load goes beyond a row.
template <typename Tag, typename T = hn::TFromD<Tag>>
class RowSum {
 public:
  using Vector = hn::Vec<Tag>;

  HWY_INLINE RowSum(int64_t width, T* sum)
      : last_(width - kLanes), whole_((width - 1) / kLanes * kLanes), sum_(sum) {}

  // Each row times its weight and its dot product with `p`.
  HWY_INLINE void AddProjections(const T* const* rows, const T* weights, const T* p) {
    Vector scales[kAtOnce];
    const Vector end = WithoutOverlap(hn::LoadU(Tag(), p + last_));
#pragma GCC unroll 8
    for (int64_t j = 0; j < kAtOnce; ++j)
      scales[j] = hn::Mul(end, hn::LoadU(Tag(), rows[j] + last_));
    for (int64_t at = 0; at < whole_; at += kLanes) {
      const Vector part = hn::LoadU(Tag(), p + at);
#pragma GCC unroll 8
      for (int64_t j = 0; j < kAtOnce; ++j)
        scales[j] = hn::MulAdd(part, hn::LoadU(Tag(), rows[j] + at), scales[j]);
    }
#pragma GCC unroll 8
    for (int64_t j = 0; j < kAtOnce; ++j)
      scales[j] = hn::Mul(hn::SumOfLanes(Tag(), scales[j]), hn::Set(Tag(), weights[j]));
    Add</*kSquared=*/false>(rows, scales);
  }

  // The squares of each row's cells, times its weight.
  HWY_INLINE void AddSquares(const T* const* rows, const T* weights) {
    Vector scales[kAtOnce];
#pragma GCC unroll 8
    for (int64_t j = 0; j < kAtOnce; ++j) scales[j] = hn::Set(Tag(), weights[j]);
    Add</*kSquared=*/true>(rows, scales);
  }

  HWY_INLINE void Finish() const {
    T* end = sum_ + last_;
    hn::StoreU(hn::Add(hn::LoadU(Tag(), end), WithoutOverlap(end_)), Tag(), end);
  }

 private:
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  HWY_INLINE Vector WithoutOverlap(Vector end) const {
    return hn::IfThenZeroElse(hn::FirstN(Tag(), whole_ - last_), end);
  }

  template <bool kSquared>
  HWY_INLINE void Add(const T* const* listed, const Vector* scales) {
    const T* rows[kAtOnce];  // a store of vectors could have changed the list, for all it knows
    std::copy_n(listed, kAtOnce, rows);
    const auto added_to = [&](Vector sum, int64_t at) HWY_ATTR {
#pragma GCC unroll 8
      for (int64_t j = 0; j < kAtOnce; ++j) {
        const Vector cells = hn::LoadU(Tag(), rows[j] + at);
        sum = hn::MulAdd(scales[j], kSquared ? hn::Mul(cells, cells) : cells, sum);
      }
      return sum;
    };
    for (int64_t at = 0; at < whole_; at += kLanes)
      hn::StoreU(added_to(hn::LoadU(Tag(), sum_ + at), at), Tag(), sum_ + at);
    end_ = added_to(end_, last_);
  }

  int64_t last_;   // where the last vector begins
  int64_t whole_;  // where the others end
  T* sum_;
  Vector end_ = hn::Zero(Tag());
};

template <typename T>
HWY_INLINE void PrefetchFactors(const RowSystem<T>& system, int64_t first) {
  constexpr int64_t kPerLine = 64 / sizeof(T);
  if (first >= std::ssize(system.factors)) return;
  for (const T* row : system.factors.subspan(first, kAtOnce)) {
    for (int64_t at = 0; at < system.unknowns; at += kPerLine) __builtin_prefetch(row + at);
  }
}

// Adds the factors' part of A p to `image`, and of A's diagonal to `diagonal` unless that is null.
// It takes the widest vectors that a row fills.
template <typename T, size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>())>
HWY_NOINLINE void AddFactors(const RowSystem<T>& system, const T* p, T* image, T* diagonal) {
  if constexpr (kLanes > 1) {
    if (system.unknowns < int64_t{kLanes})
      return AddFactors<T, kLanes / 2>(system, p, image, diagonal);
  }
  constexpr int64_t kCachedBytes = 256 << 10;
  const int64_t count = std::ssize(system.factors);
  const bool cached =
      diagonal == nullptr && count * system.unknowns * int64_t{sizeof(T)} <= kCachedBytes;
  RowSum<hn::CappedTag<T, kLanes>> images(system.unknowns, image);
  RowSum<hn::CappedTag<T, kLanes>> squares(system.unknowns, diagonal);
  for (int64_t first = 0; first < count; first += kAtOnce) {
    const T* const* rows = system.factors.data() + first;
    if (!cached) PrefetchFactors(system, first + 2 * kAtOnce);
    images.AddProjections(rows, system.weights + first, p);
    if (diagonal != nullptr) squares.AddSquares(rows, system.weights + first);
  }
  images.Finish();
  if (diagonal != nullptr) squares.Finish();
}

// One row of G times x.
template <typename T>
HWY_INLINE T TimesG(const RowSystem<T>& system, int64_t row, const T* x) {
  const int64_t length = PaddedLength(system.unknowns);
  return system.g != nullptr ? Dot(system.g + row * length, x, length)
                             : system.g_diagonal[row] * x[row];
}

template <typename T>
HWY_INLINE void Multiply(const RowSystem<T>& system, const T* p, T* image, T* diagonal = nullptr) {
  Scale(system.g_diagonal, p, PaddedLength(system.unknowns), image);
  if (system.g != nullptr) {
    for (int64_t n = 0; n < system.unknowns; ++n) image[n] = TimesG(system, n, p);
  }
  AddFactors(system, p, image, diagonal);
}

// `MakeRefinedRows` takes the same steps, on all rows at once.
template <typename T>
void Refine(const RowSystem<T>& system, int64_t steps, T* b, T* x, T* scratch) {
  const int64_t length = PaddedLength(system.unknowns);
  T* residual = b;
  T* scales = scratch;
  T* scaled = scratch + length;
  T* direction = scratch + 2 * length;
  T* image = scratch + 3 * length;
  const auto size_of_residual = [&]() HWY_ATTR {
    Scale(scales, residual, length, scaled);
    return Dot(scaled, residual, length);
  };

  std::copy_n(system.g_diagonal, length, scales);
  Multiply(system, x, image, scales);
  Invert(scales, length);
  const T size_of_b = size_of_residual();
  ScaleAndAdd(T{-1}, image, residual, length, residual);
  T size = size_of_residual();
  const T noise = static_cast<T>(ResidualNoise(EpsilonOf(kElementTypeOf<T>))) * (size_of_b + size);
  std::copy_n(scaled, length, direction);
  for (int64_t step = 1; step <= steps && !(size - noise <= 0); ++step) {
    Multiply(system, direction, image);
    const T curvature = Dot(direction, image, length);
    if (curvature <= 0) return;
    const T distance = size / curvature;
    ScaleAndAdd(distance, direction, x, length, x);
    ScaleAndAdd(-distance, image, residual, length, residual);
    const T before = std::exchange(size, size_of_residual());
    ScaleAndAdd(size / before, direction, scaled, length, direction);
  }
}

// The factors are laid out by coordinate, and the weighted fit at each of them is kept up to date.
template <typename T>
void Sweep(const RowSystem<T>& system, int64_t steps, T* b, T* x, T* scratch) {
  const int64_t count = std::ssize(system.factors);
  T* fit = scratch;
  T* weighted = fit + count;
  T* columns = weighted + count;
  T* curvatures = columns + system.unknowns * count;
  for (int64_t first = 0; first < count; first += kAtOnce) {
    PrefetchFactors(system, first + 2 * kAtOnce);
    for (int64_t at = 0; at < system.unknowns; ++at) {
#pragma GCC unroll 8
      for (int64_t j = 0; j < kAtOnce; ++j)
        columns[at * count + first + j] = system.factors[first + j][at];
    }
  }

  std::fill_n(fit, count, T{0});
  for (int64_t at = 0; at < system.unknowns; ++at) {
    Scale(system.weights, columns + at * count, count, weighted);
    curvatures[at] = system.g_diagonal[at] + Dot(weighted, columns + at * count, count);
    ScaleAndAdd(x[at], weighted, fit, count, fit);
  }
  for (int64_t step = 0; step < steps; ++step) {
    for (int64_t at = 0; at < system.unknowns; ++at) {
      const T slope = Dot(fit, columns + at * count, count) + TimesG(system, at, x) - b[at];
      const T before = std::exchange(x[at], DescendCoordinate(x[at], slope, curvatures[at]));
      if (x[at] == before) continue;
      Scale(system.weights, columns + at * count, count, weighted);
      ScaleAndAdd(x[at] - before, weighted, fit, count, fit);
    }
  }
}

// A lane is a system, so the slopes of a coordinate are a product of one row of G.
template <typename T>
void SweepStrip(DenseView<const T> g, int64_t steps, const T* b, T* x) {
  constexpr int64_t kWidth = RowKernels<T>::kStripRows;
  const hn::ScalableTag<T> tag;
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  constexpr int64_t kVectors = std::min(kAtOnce, kWidth / kLanes);
  const auto descend = [&](int64_t at, int64_t first) HWY_ATTR {
    hn::Vec<decltype(tag)> slopes[kVectors];
#pragma GCC unroll 8
    for (int64_t v = 0; v < kVectors; ++v)
      slopes[v] = hn::Neg(hn::LoadU(tag, b + at * kWidth + first + v * kLanes));
    for (int64_t other = 0; other < g.cols; ++other) {
      const auto cell = hn::Set(tag, g.Row(at)[other]);
#pragma GCC unroll 8
      for (int64_t v = 0; v < kVectors; ++v)
        slopes[v] =
            hn::MulAdd(cell, hn::LoadU(tag, x + other * kWidth + first + v * kLanes), slopes[v]);
    }
    T stored[kVectors * kLanes];
#pragma GCC unroll 8
    for (int64_t v = 0; v < kVectors; ++v) hn::StoreU(slopes[v], tag, stored + v * kLanes);
    T* cells = x + at * kWidth + first;
    const T curvature = g.Row(at)[at];
    for (int64_t n = 0; n < kVectors * kLanes; ++n)
      cells[n] = DescendCoordinate(cells[n], stored[n], curvature);
  };
  for (int64_t first = 0; first < kWidth; first += kVectors * kLanes) {
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t at = 0; at < g.rows; ++at) descend(at, first);
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)

template <typename T>
RowKernels<T> FindRowKernels() {
  return {Refine<T>, Sweep<T>, SweepStrip<T>};
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

template <typename T>
RowKernels<T> RowKernelsFor() {
  HWY_EXPORT_T(Targets, FindRowKernels<T>);
  return HWY_DYNAMIC_DISPATCH_T(Targets)();
}

template RowKernels<float> RowKernelsFor<float>();
template RowKernels<double> RowKernelsFor<double>();

}  // namespace cuboid
#endif
