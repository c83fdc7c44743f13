#include "cpu/panel_kernels.h"

#include <algorithm>
#include <array>
#include <utility>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panel_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One row of a panel in vector registers: every loop here is unrolled.
template <typename T, int64_t kWidth>
class PanelRow {
 public:
  HWY_INLINE explicit PanelRow(const T* row) {
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) vectors_[v] = hn::LoadU(Tag(), row + v * kLanes);
  }

  HWY_INLINE void Store(T* row) const {
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) hn::StoreU(vectors_[v], Tag(), row + v * kLanes);
  }

  // *this += scale * row
  HWY_INLINE void Add(T scale, const T* row) {
    const auto scales = hn::Set(Tag(), scale);
#pragma GCC unroll 80
    for (int64_t v = 0; v < kVectors; ++v) {
      vectors_[v] = hn::MulAdd(scales, hn::LoadU(Tag(), row + v * kLanes), vectors_[v]);
    }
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

 private:
  // The widest vector whose lanes divide the row.
  using Tag = hn::CappedTag<T, (kWidth & -kWidth)>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());
  static constexpr int64_t kVectors = kWidth / kLanes;

  hn::Vec<Tag> vectors_[kVectors];  // NOLINT(*-avoid-c-arrays): a template drops the alignment
};

// Finds the panel row that a cell's column selects, and prefetches the one for a later cell: the
// processor cannot foresee either.
template <typename T, int64_t kWidth>
class RowSelector {
 public:
  template <typename Value>
  RowSelector(const SparseWindow<Value>& sparse, T* panel)
      : panel_(panel),
        columns_(sparse.view().columns),
        last_cell_(sparse.row_cells().end - 1),
        first_col_(static_cast<uint32_t>(sparse.window().cols.begin)),
        last_row_(static_cast<uint32_t>(sparse.window().cols.size() - 1)),
        beyond_cache_(sparse.window().cols.size() * kRowBytes > kCachedBytes) {}

  HWY_INLINE T* Select(int64_t cell) const {
    if (kWide || beyond_cache_) {
      // The later cell may lie outside the window.
      const uint32_t later = columns_[std::min(cell + kCellsAhead, last_cell_)] - first_col_;
      const T* row = panel_ + std::min(later, last_row_) * kWidth;
#pragma GCC unroll 8
      for (int64_t at = 0; at < kRowBytes; at += kLineBytes) {
        __builtin_prefetch(row + at / kBytes, 0, kLocality);
      }
    }
    return panel_ + (columns_[cell] - first_col_) * kWidth;
  }

 private:
  static constexpr int64_t kBytes = sizeof(T);
  static constexpr int64_t kRowBytes = kWidth * kBytes;
  static constexpr int64_t kLineBytes = 64;
  static constexpr int64_t kCachedBytes = 1 << 20;
  static constexpr bool kWide = kRowBytes > kLineBytes;
  static constexpr int64_t kCellsAhead = kWide ? 12 : 48;
  // Narrow rows are fetched only into L2, which can wait for twice as many lines at once as L1.
  static constexpr int kLocality = kWide ? 3 : 1;

  T* panel_;
  const uint32_t* columns_;
  int64_t last_cell_;
  uint32_t first_col_;
  uint32_t last_row_;
  bool beyond_cache_;
};

template <typename T, int64_t kWidth>
void Gather(const SparseWindow<T>& sparse, const T* in, T* sums) {
  const RowSelector<const T, kWidth> selector(sparse, in);
  const T* values = sparse.view().values;
  for (int64_t n = sparse.listed().begin; n < sparse.listed().end; ++n) {
    const Range cells = sparse.Cells(n);
    if (cells.empty()) continue;
    T* out = sums + sparse.Row(n) * kWidth;
    PanelRow<T, kWidth> row(out);
    for (int64_t c = cells.begin; c < cells.end; ++c) row.Add(values[c], selector.Select(c));
    row.Store(out);
  }
}

template <typename T, int64_t kWidth>
void Scatter(const SparseWindow<T>& sparse, const T* in, T* sums) {
  const RowSelector<T, kWidth> selector(sparse, sums);
  const T* values = sparse.view().values;
  for (int64_t n = sparse.listed().begin; n < sparse.listed().end; ++n) {
    const Range cells = sparse.Cells(n);
    if (cells.empty()) continue;
    const PanelRow<T, kWidth> row(in + sparse.Row(n) * kWidth);
    for (int64_t c = cells.begin; c < cells.end; ++c) row.AddTo(values[c], selector.Select(c));
  }
}

template <typename T, int64_t kWidth = 1>
PanelKernels<T> FindKernels(int64_t cols) {
  if constexpr (kWidth < kMaxPanelWidth<T>) {
    if (cols > kWidth) return FindKernels<T, PanelWidth<T>(kWidth + 1)>(cols);
  }
  return {&Gather<T, kWidth>, &Scatter<T, kWidth>};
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
