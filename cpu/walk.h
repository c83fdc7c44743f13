#pragma once

// Loops over the cells of windows and slices, for the kernels of this folder.

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/data/block.h"
#include "core/data/strips.h"
#include "core/data/submatrix.h"

namespace cuboid {

template <typename T>
Range CellsOfRow(const SparseView<T>& sparse, int64_t row) {
  const Range listed = sparse.Listed({row, row + 1});
  return {sparse.offsets[listed.begin], sparse.offsets[listed.end]};
}

// The first of these cells of a row that does not lie left of `col`. A binary search without
// branches: no processor can predict them, and a narrow window needs two for every few cells.
inline int64_t FirstFrom(const uint32_t* columns, int64_t col, Range cells) {
  if (cells.empty() || col == 0) return cells.begin;
  int64_t first = cells.begin;
  for (int64_t length = cells.size(); length > 1; length -= length / 2)
    first += columns[first + length / 2 - 1] < col ? length / 2 : 0;
  return first + (columns[first] < col ? 1 : 0);
}

// The cells of the n-th listed row that lie in `cols`.
template <typename T>
Range CellsIn(const SparseView<T>& view, int64_t n, Range cols) {
  const Range row{view.offsets[n], view.offsets[n + 1]};
  return {FirstFrom(view.columns, cols.begin, row), FirstFrom(view.columns, cols.end, row)};
}

// As `std::transform`, for a stretch of an array that may be packed.
template <typename From, typename T>
T* TransformStretch(ArrayReader<From>& reader, Range stretch, T* out, const auto& convert) {
  constexpr int64_t kFrame = PackedArray::kFrameSize;
  for (int64_t first = stretch.begin; first < stretch.end;) {
    const int64_t end = std::min(first / kFrame * kFrame + kFrame, stretch.end);
    out = std::ranges::transform(reader.Read({first, end}), out, convert).out;
    first = end;
  }
  return out;
}

// A window of a sparse block, or of a strip of one. Making one visits no empty row.
template <typename T>
class SparseWindow {
 public:
  // It widens all of a packed block.
  SparseWindow(const Block& block, const Region& window)
      : view_(block.sparse<T>()),
        window_(window),
        listed_(view_.Listed(window.rows)),
        cells_end_(block.cells()),
        full_width_(window.cols.size() == block.shape().cols) {}
  // The strip's rows run through the window.
  SparseWindow(const Block& block, const Region& window, const Strip<T>& strip)
      : view_(strip.view),
        window_(window),
        listed_(strip.listed),
        cells_end_(strip.cells_end),
        full_width_(window.cols.size() == block.shape().cols) {}

  const SparseView<T>& view() const { return view_; }
  const Region& window() const { return window_; }
  // The listed rows that run through the window.
  Range listed() const { return listed_; }
  // The cells of those rows, whether or not the window has their columns.
  Range row_cells() const { return {view_.offsets[listed_.begin], view_.offsets[listed_.end]}; }
  // How far the arrays of the view can be read.
  int64_t cells_end() const { return cells_end_; }

  // Which row of the window the n-th listed row is.
  int64_t Row(int64_t n) const { return view_.RowId(n) - window_.rows.begin; }
  // The cells of the n-th listed row that lie in the window.
  Range Cells(int64_t n) const {
    if (full_width_) return {view_.offsets[n], view_.offsets[n + 1]};
    return CellsIn(view_, n, window_.cols);
  }

 private:
  SparseView<T> view_;
  Region window_;
  Range listed_;
  int64_t cells_end_;
  bool full_width_;
};

// Calls `visit(row, col, value)` for the stored cells, in row-major order. Positions count from the
// window's corner.
template <typename T, typename Visit>
void ForEachCell(const SparseWindow<T> sparse, const Visit& visit) {
  const SparseView<T> view = sparse.view();
  // Rows are looked up in batches, so that those of a narrow window wait for memory together.
  constexpr int64_t kBatch = 32;
  std::array<Range, kBatch> rows;
  for (int64_t first = sparse.listed().begin; first < sparse.listed().end; first += kBatch) {
    const int64_t count = std::min(kBatch, sparse.listed().end - first);
    for (int64_t n = 0; n < count; ++n) {
      rows[n] = sparse.Cells(first + n);
      __builtin_prefetch(view.values + rows[n].begin);
    }
    for (int64_t n = 0; n < count; ++n) {
      const int64_t row = sparse.Row(first + n);
      for (int64_t c = rows[n].begin; c < rows[n].end; ++c)
        visit(row, view.columns[c] - sparse.window().cols.begin, view.values[c]);
    }
  }
}

// The same for a window of a block, whose type is `T`. A dense one stores all its cells.
template <typename T, typename Visit>
void ForEachCell(const Block& block, const Region& window, const Visit& visit) {
  if (block.kind() == Kind::kDense) {
    const DenseView<const T> dense = block.dense<T>().Window(window);
    for (int64_t i = 0; i < dense.rows; ++i) {
      for (int64_t j = 0; j < dense.cols; ++j) visit(i, j, dense.Row(i)[j]);
    }
    return;
  }
  StripReader<T> reader(block);
  reader.ForEach(reader.Listed(window.rows), [&](const Strip<T>& strip) {
    ForEachCell(SparseWindow<T>(block, window, strip), visit);
  });
}

// The same for a block of any type under a mapping, with positions in its target and
// values converted to `T`. Transposed or not, the cells of each row come from left to right.
template <typename T, typename Visit>
void ForEachLaidCell(const Block& block, const WindowMap mapping, const Visit& visit) {
  WithElement(block.type(), [&]<typename From>() {
    ForEachCell<From>(block, mapping.window, [&](int64_t i, int64_t j, From value) {
      if (mapping.transposed) std::swap(i, j);
      visit(mapping.row + i, mapping.col + j, static_cast<T>(value));
    });
  });
}

}  // namespace cuboid
