#include "cpu/row_kernels.h"

#include <algorithm>
#include <limits>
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
constexpr int64_t kLineBytes = 64;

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

// Divides both by their largest magnitude, and gives that.
template <typename T>
HWY_INLINE T Normalize(T* a, T* b, int64_t length) {
  const PaddedTag<T> tag;
  auto largest = hn::Set(tag, std::numeric_limits<T>::min());
  for (int64_t at = 0; at < length; at += hn::MaxLanes(tag))
    largest =
        hn::Max(largest, hn::Max(hn::Abs(hn::LoadU(tag, a + at)), hn::Abs(hn::LoadU(tag, b + at))));
  largest = hn::MaxOfLanes(tag, largest);
  for (T* cells : {a, b}) {
    for (int64_t at = 0; at < length; at += hn::MaxLanes(tag))
      hn::StoreU(hn::Div(hn::LoadU(tag, cells + at), largest), tag, cells + at);
  }
  return hn::GetLane(largest);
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

  // Each row times its weight and its dot product with `p`. It prefetches the `later` rows.
  HWY_INLINE void AddProjections(const T* const* rows, const T* weights, const T* p,
                                 const T* const* later) {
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
    Add</*kSquared=*/false>(rows, scales, later);
  }

  // The squares of each row's cells, times its weight.
  HWY_INLINE void AddSquares(const T* const* rows, const T* weights) {
    Vector scales[kAtOnce];
#pragma GCC unroll 8
    for (int64_t j = 0; j < kAtOnce; ++j) scales[j] = hn::Set(Tag(), weights[j]);
    Add</*kSquared=*/true>(rows, scales, nullptr);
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

  // The vectors of one cache line share its rows among them, so that requests come evenly.
  HWY_INLINE static void PrefetchShare(const T* const* rows, uint64_t at) {
    constexpr int64_t kShares = std::clamp<int64_t>(kLineBytes / sizeof(T) / kLanes, 1, kAtOnce);
    constexpr int64_t kEach = kAtOnce / kShares;
    const T* const* share = rows + at / kLanes % kShares * kEach;
    for (int64_t j = 0; j < kEach; ++j) __builtin_prefetch(share[j] + at);
  }

  template <bool kSquared>
  HWY_INLINE void Add(const T* const* listed, const Vector* scales, const T* const* later) {
    const T* rows[kAtOnce];  // a store of vectors could have changed the list, for all it knows
    std::copy_n(listed, kAtOnce, rows);
    const auto added_to = [&](Vector sum, int64_t at) HWY_ATTR {
      if constexpr (!kSquared) PrefetchShare(later, at);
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

// Adds the factors' part of A p to `image`, and of A's diagonal to `diagonal` unless that is null.
// It takes the widest vectors that a row fills.
template <typename T, size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>())>
HWY_NOINLINE void AddFactors(const RowSystem<T>& system, const T* p, T* image, T* diagonal) {
  if constexpr (kLanes > 1) {
    if (system.unknowns < int64_t{kLanes})
      return AddFactors<T, kLanes / 2>(system, p, image, diagonal);
  }
  const int64_t count = std::ssize(system.factors);
  RowSum<hn::CappedTag<T, kLanes>> images(system.unknowns, image);
  RowSum<hn::CappedTag<T, kLanes>> squares(system.unknowns, diagonal);
  for (int64_t first = 0; first < count; first += kAtOnce) {
    const T* const* rows = system.factors.data() + first;
    const T* const* later = system.factors.data() + std::min(first + 2 * kAtOnce, count - kAtOnce);
    images.AddProjections(rows, system.weights + first, p, later);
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

// `MakeRefinedRows` takes the same steps with products, where a tile cannot hold the factor.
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
  const T unit = Normalize(b, image, length);  // or their squares might overflow or vanish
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
    ScaleAndAdd(distance * unit, direction, x, length, x);
    ScaleAndAdd(-distance, image, residual, length, residual);
    const T before = std::exchange(size, size_of_residual());
    ScaleAndAdd(size / before, direction, scaled, length, direction);
  }
}

// Writes the rows of a square of 128-bit vectors, from `at` on, as columns of `out`.
template <typename T>
HWY_INLINE void TransposeSquare(const T* const* rows, int64_t at, T* out, int64_t stride) {
  const hn::Full128<T> tag;
  constexpr int64_t kSide = hn::MaxLanes(tag);
  hn::Vec<decltype(tag)> lines[kSide];
  for (int64_t n = 0; n < kSide; ++n) lines[n] = hn::LoadU(tag, rows[n] + at);
  for (int64_t zipped = 1; zipped < kSide; zipped *= 2) {
    hn::Vec<decltype(tag)> before[kSide];
    std::copy_n(lines, kSide, before);
    for (int64_t n = 0; n < kSide / 2; ++n) {
      lines[2 * n] = hn::InterleaveLower(tag, before[n], before[n + kSide / 2]);
      lines[2 * n + 1] = hn::InterleaveUpper(tag, before[n], before[n + kSide / 2]);
    }
  }
  for (int64_t n = 0; n < kSide; ++n) hn::StoreU(lines[n], tag, out + n * stride);
}

// Makes a list of each coordinate of the factors, and fills whole cache lines of it at a time.
template <typename T>
HWY_INLINE void LayOutByCoordinate(const RowSystem<T>& system, T* columns) {
  constexpr int64_t kSide = hn::MaxLanes(hn::Full128<T>());
  const int64_t count = std::ssize(system.factors);
  const int64_t whole = system.unknowns / kSide * kSide;
  const T* const* rows = system.factors.data();
  for (int64_t first = 0; first < count; first += kRowPadding) {
    for (int64_t j = first + kRowPadding; j < std::min(count, first + 2 * kRowPadding); ++j) {
      for (int64_t at = 0; at < system.unknowns; at += kLineBytes / sizeof(T))
        __builtin_prefetch(rows[j] + at);
    }
    for (int64_t at = 0; at < whole; at += kSide) {
      for (int64_t j = first; j < first + kRowPadding; j += kSide)
        TransposeSquare(rows + j, at, columns + at * count + j, count);
    }
    for (int64_t at = whole; at < system.unknowns; ++at) {
      for (int64_t j = first; j < first + kRowPadding; ++j) columns[at * count + j] = rows[j][at];
    }
  }
}

// Adds `by` · weights · `moved` to `fit`, and gives the dot product of weights · `moved` or the new
// fit with `next`.
template <bool kOfFit, typename T>
HWY_INLINE T MoveFit(const RowSystem<T>& system, T by, const T* moved, T* fit, const T* next) {
  const PaddedTag<T> tag;
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  const T* weights = system.weights;
  const auto added_to = [&](auto sum, int64_t at) HWY_ATTR {
    const auto weighted = hn::Mul(hn::LoadU(tag, weights + at), hn::LoadU(tag, moved + at));
    const auto now = hn::MulAdd(hn::Set(tag, by), weighted, hn::LoadU(tag, fit + at));
    hn::StoreU(now, tag, fit + at);
    return hn::MulAdd(kOfFit ? now : weighted, hn::LoadU(tag, next + at), sum);
  };
  auto even = hn::Zero(tag);
  auto odd = hn::Zero(tag);
  for (int64_t at = 0, count = std::ssize(system.factors); at < count; at += 2 * kLanes) {
    even = added_to(even, at);
    odd = added_to(odd, at + kLanes);
  }
  return hn::ReduceSum(tag, hn::Add(even, odd));
}

// It keeps the weighted fit at each factor, which takes in a coordinate's move in the pass that
// finds the next one's slope.
template <typename T>
void Sweep(const RowSystem<T>& system, int64_t steps, T* b, T* x, T* scratch) {
  const int64_t count = std::ssize(system.factors);
  T* fit = scratch;
  T* columns = fit + count;
  T* curvatures = columns + system.unknowns * count;
  LayOutByCoordinate(system, columns);
  std::fill_n(fit, count, T{0});
  for (int64_t at = 0; at < system.unknowns; ++at) {
    const T* column = columns + at * count;
    curvatures[at] = system.g_diagonal[at] + MoveFit<false>(system, x[at], column, fit, column);
  }
  T move = 0;
  const T* moved = columns;
  for (int64_t step = 0; step < steps; ++step) {
    for (int64_t at = 0; at < system.unknowns; ++at) {
      const T* column = columns + at * count;
      const T slope =
          MoveFit<true>(system, move, moved, fit, column) + (TimesG(system, at, x) - b[at]);
      const T before = std::exchange(x[at], DescendCoordinate(x[at], slope, curvatures[at]));
      move = x[at] - before;
      moved = column;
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
