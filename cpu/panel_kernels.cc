#include "cpu/panel_kernels.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "core/data/summation.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panel_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kLineBytes = 64;

template <int64_t kWidth, int kLocality = 3, typename T>
HWY_INLINE void PrefetchRow(const T* row) {
  constexpr int64_t kPerLine = kLineBytes / sizeof(T);
#pragma GCC unroll 8
  for (int64_t at = 0; at < kWidth; at += kPerLine) __builtin_prefetch(row + at, 0, kLocality);
}

// One row of a panel in vector registers: every loop here is unrolled.
template <typename T, int64_t kWidth>
class PanelRow {
 public:
  HWY_INLINE PanelRow() {
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) vectors_[v] = hn::Zero(Tag());
  }

  HWY_INLINE explicit PanelRow(const T* row) {
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) vectors_[v] = hn::LoadU(Tag(), row + v * kLanes);
  }

  // *this += scale * row
  HWY_INLINE void Add(T scale, const T* row) {
    const auto scales = hn::Set(Tag(), scale);
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) {
      vectors_[v] = hn::MulAdd(scales, hn::LoadU(Tag(), row + v * kLanes), vectors_[v]);
    }
  }

  HWY_INLINE void Add(const PanelRow& other) {
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) vectors_[v] = hn::Add(vectors_[v], other.vectors_[v]);
  }

  // row += scale * *this
  HWY_INLINE void AddTo(T scale, T* row) const {
    const auto scales = hn::Set(Tag(), scale);
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) {
      T* lanes = row + v * kLanes;
      hn::StoreU(hn::MulAdd(scales, vectors_[v], hn::LoadU(Tag(), lanes)), Tag(), lanes);
    }
  }

  // Two sums take turns, so that each waits for half as many additions.
  HWY_INLINE T Dot(const T* row) const {
    auto even = hn::Mul(vectors_[0], hn::LoadU(Tag(), row));
    auto odd = hn::Zero(Tag());
#pragma GCC unroll 80
    for (int64_t v = 1; v < kVectors; ++v) {
      auto& sum = v % 2 == 0 ? even : odd;
      sum = hn::MulAdd(vectors_[v], hn::LoadU(Tag(), row + v * kLanes), sum);
    }
    return hn::ReduceSum(Tag(), hn::Add(even, odd));
  }

 private:
  // The widest vector whose lanes divide the row.
  using Tag = hn::CappedTag<T, (kWidth & -kWidth)>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());
  static constexpr int64_t kVectors = kWidth / kLanes;

  hn::Vec<Tag> vectors_[kVectors];  // NOLINT(*-avoid-c-arrays): a template drops the alignment
};

// Visits cells with the panel rows that their columns select. It prefetches the row for a later
// cell, which the processor cannot foresee.
template <typename T, int64_t kWidth>
class RowSelector {
 public:
  using Value = std::remove_const_t<T>;

  RowSelector(const SparseWindow<Value>& sparse, T* panel)
      : panel_(panel),
        columns_(sparse.view().columns),
        values_(sparse.view().values),
        end_(sparse.cells_end()),
        first_col_(static_cast<uint32_t>(sparse.window().cols.begin)),
        last_row_(static_cast<uint32_t>(sparse.window().cols.size() - 1)),
        beyond_cache_(sparse.window().cols.size() * kRowBytes > kCachedBytes) {}

  // The selected rows times their cells. Narrow ones go to two sums in turn, so that each waits for
  // half as many additions.
  HWY_INLINE PanelRow<Value, kWidth> Sum(Range cells) const {
    PanelRow<Value, kWidth> sum;
    PanelRow<Value, kWidth> other;
    ForEach(cells, [&](Value value, const Value* selected) HWY_ATTR {
      sum.Add(value, selected);
      if constexpr (!kWide) std::swap(sum, other);
    });
    if constexpr (!kWide) sum.Add(other);
    return sum;
  }

  // Calls `visit(value, row)` for each of the cells.
  HWY_INLINE void ForEach(Range cells, const auto& visit) const {
    const int64_t soon = std::min(kCellsAhead, end_ - cells.end);
    const int64_t later = std::min(kStreamAhead, end_ - cells.end);
    int64_t c = cells.begin;
    if (!kWide && !beyond_cache_ && cells.size() >= kLongRow) {
      for (; c + kAtOnce <= cells.end; c += kAtOnce) {
        __builtin_prefetch(columns_ + c + later);
        __builtin_prefetch(values_ + c + later);
#pragma GCC unroll 4
        for (int64_t n = 0; n < kAtOnce; ++n) visit(values_[c + n], RowOf(c + n));
      }
    }
    for (; c < cells.end; ++c) {
      if (kWide) {
        __builtin_prefetch(columns_ + c + later);
        __builtin_prefetch(values_ + c + later);
      }
      if (kWide || beyond_cache_) PrefetchRowOf(c + soon);
      visit(values_[c], RowOf(c));
    }
  }

 private:
  static constexpr int64_t kRowBytes = kWidth * int64_t{sizeof(T)};
  static constexpr int64_t kCachedBytes = 1 << 20;
  static constexpr bool kWide = kRowBytes > kLineBytes;
  static constexpr int64_t kCellsAhead = std::max<int64_t>(20, 48 / CeilDiv(kRowBytes, kLineBytes));
  // Among the misses on wide rows, the processor's own prefetcher falls behind the cells.
  static constexpr int64_t kStreamAhead = 192;
  // Narrow rows are fetched only into L2, which can wait for twice as many lines at once as L1.
  static constexpr int kLocality = kWide ? 3 : 1;

  // With narrow rows at hand, the loop itself is much of the work.
  static constexpr int64_t kAtOnce = 4;
  static constexpr int64_t kLongRow = 32;

  HWY_INLINE T* RowOf(int64_t cell) const {
    return panel_ + (columns_[cell] - first_col_) * kWidth;
  }

  // The cell may lie outside the window.
  HWY_INLINE void PrefetchRowOf(int64_t cell) const {
    const uint32_t row = std::min(columns_[cell] - first_col_, last_row_);
    PrefetchRow<kWidth, kLocality>(panel_ + row * kWidth);
  }

  T* panel_;
  const uint32_t* columns_;
  const Value* values_;
  int64_t end_;
  uint32_t first_col_;
  uint32_t last_row_;
  bool beyond_cache_;
};

// The cells of one long row, run by run.
template <typename T, int64_t kWidth>
HWY_NOINLINE void GatherInStages(const RowSelector<const T, kWidth> selector, Range cells, T* out) {
  std::array<double, kWidth> total{};
  for (int64_t first = cells.begin; first < cells.end; first += kRunLength) {
    std::array<T, kWidth> run{};
    selector.Sum({first, std::min(first + kRunLength, cells.end)}).AddTo(1, run.data());
    for (int64_t j = 0; j < kWidth; ++j) total[j] += run[j];
  }
  for (int64_t j = 0; j < kWidth; ++j) out[j] += static_cast<T>(total[j]);
}

template <typename T, int64_t kWidth>
void Gather(const SparseWindow<T>& sparse, const T* in, T* sums, int64_t stride) {
  const RowSelector<const T, kWidth> selector(sparse, in);
  for (int64_t n = sparse.listed().begin; n < sparse.listed().end; ++n) {
    const Range cells = sparse.Cells(n);
    if (cells.empty()) continue;
    T* out = sums + sparse.Row(n) * stride;
    PrefetchRow<kWidth>(out);
    if constexpr (std::is_same_v<T, float>) {
      if (cells.size() > kRunLength) {
        GatherInStages(selector, cells, out);
        continue;
      }
    }
    selector.Sum(cells).AddTo(1, out);
  }
}

template <typename T, int64_t kWidth>
void Scatter(const SparseWindow<T>& sparse, const T* in, T* sums) {
  const RowSelector<T, kWidth> selector(sparse, sums);
  for (int64_t n = sparse.listed().begin; n < sparse.listed().end; ++n) {
    const Range cells = sparse.Cells(n);
    if (cells.empty()) continue;
    const PanelRow<T, kWidth> row(in + sparse.Row(n) * kWidth);
    selector.ForEach(cells, [&](T value, T* selected) HWY_ATTR { row.AddTo(value, selected); });
  }
}

template <typename T, int64_t kWidth>
void Sample(const SparseWindow<T>& sparse, const T* left, const T* right, T* values) {
  const RowSelector<const T, kWidth> selector(sparse, right);
  for (int64_t n = sparse.listed().begin; n < sparse.listed().end; ++n) {
    const Range cells = sparse.Cells(n);
    if (cells.empty()) continue;
    const PanelRow<T, kWidth> row(left + sparse.Row(n) * kWidth);
    T* out = values + cells.begin;
    selector.ForEach(
        cells, [&](T value, const T* selected) HWY_ATTR { *out++ = value + row.Dot(selected); });
  }
}

template <typename T, int64_t kWidth = 1>
PanelKernels<T> FindKernels(int64_t cols) {
  if constexpr (kWidth < kMaxPanelWidth<T>) {
    if (cols > kWidth) return FindKernels<T, PanelWidth<T>(kWidth + 1)>(cols);
  }
  return {&Gather<T, kWidth>, &Scatter<T, kWidth>, &Sample<T, kWidth>};
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

template <typename T>
PanelKernels<T> PanelKernelsFor(int64_t cols) {
  CUBOID_CHECK(cols <= kMaxPanelWidth<T>);
  HWY_EXPORT_T(Targets, FindKernels<T>);
  return HWY_DYNAMIC_DISPATCH_T(Targets)(cols);
}

template PanelKernels<float> PanelKernelsFor<float>(int64_t);
template PanelKernels<double> PanelKernelsFor<double>(int64_t);

}  // namespace cuboid
#endif
