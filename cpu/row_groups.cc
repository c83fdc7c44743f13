#include "cpu/row_groups.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "core/data/sparse_builder.h"
#include "cpu/selection_kernels.h"
#include "cpu/sparse_rows.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

template <typename T>
struct LaidCell {
  uint32_t row;
  uint32_t col;
  T value;
};

bool HasWholeRows(const BlockSlice& slice) {
  return slice.block.kind() == Kind::kSparse &&
         slice.mapping.window.cols.size() == slice.block.shape().cols;
}

// Those of a sparse slice's rows, even outside its columns.
Range CellsOfRows(const BlockSlice& slice) {
  return WithElement(slice.block.type(), [&]<typename T>() {
    StripReader<T> reader(slice.block, Reading::kRowsOnly);
    return reader.CellsOf(reader.Listed(slice.mapping.window.rows));
  });
}

int64_t CellsAtMost(const Submatrix& submatrix) {
  int64_t cells = 0;
  for (const BlockSlice& slice : submatrix.slices) {
    const Shape shape = slice.mapping.window.shape();
    cells +=
        slice.block.kind() == Kind::kDense ? shape.rows * shape.cols : CellsOfRows(slice).size();
  }
  return cells;
}

// Whether a sparse slice has so few of its block's columns, in rows so short, that it costs less to
// compare all of them than to search each row.
bool IsBestScanned(const BlockSlice& slice) {
  constexpr int64_t kLongestScannedRow = 100;
  const Region& window = slice.mapping.window;
  return 2 * window.cols.size() <= slice.block.shape().cols &&
         CellsOfRows(slice).size() <=
             kLongestScannedRow * slice.block.sparse<void>().Listed(window.rows).size();
}

// As `ForEachCell`, by that comparison.
template <typename From>
void ScanWindow(const SparseWindow<From>& sparse, const auto& visit) {
  constexpr int64_t kAtOnce = 4096;
  const SparseView<From> view = sparse.view();
  const Range cells = sparse.row_cells();
  const Range cols = sparse.window().cols;
  std::array<uint32_t, kAtOnce + kSelectionPadding> found;
  std::array<From, kAtOnce> values;
  int64_t listed = sparse.listed().begin;
  for (int64_t first = cells.begin; first < cells.end; first += kAtOnce) {
    const std::span columns(view.columns + first, std::min(kAtOnce, cells.end - first));
    const std::span hits(found.data(), FindColumns(columns, cols, found.data()));
    // In a loop without a doubtful branch, the loads wait for memory together.
    std::ranges::transform(hits, values.begin(),
                           [&](uint32_t hit) { return view.values[first + hit]; });
    for (size_t n = 0; n < hits.size(); ++n) {
      while (view.offsets[listed + 1] <= first + hits[n]) ++listed;
      visit(sparse.Row(listed), columns[hits[n]] - cols.begin, values[n]);
    }
  }
}

// The cells of one slice, to be visited more than once. If they have to be sought among those of
// a sparse block's other columns, that is done only once.
template <typename T>
class SliceCells {
 public:
  SliceCells(const BlockSlice& slice, MemoryPool& pool) : slice_(&slice) {
    if (slice.block.kind() == Kind::kDense || HasWholeRows(slice)) return;
    WithElement(slice.block.type(), [&]<typename From>() { Seek<From>(found_.emplace(&pool)); });
  }

  // Calls `visit(row, col, value)`.
  void ForEach(const auto& visit) const {
    if (found_) {
      for (const auto [row, col, value] : *found_) visit(row, col, value);
      return;
    }
    const bool keep_zeros = slice_->block.kind() == Kind::kSparse;
    ForEachLaidCell<T>(slice_->block, slice_->mapping, [&](int64_t row, int64_t col, T value) {
      if (keep_zeros || value != 0)
        visit(static_cast<uint32_t>(row), static_cast<uint32_t>(col), value);
    });
  }

  void Count(uint32_t* counts) const {
    const WindowMap& mapping = slice_->mapping;
    if (HasWholeRows(*slice_) && mapping.transposed) {
      const Range cells = CellsOfRows(*slice_);
      for (const uint32_t col : slice_->block.mutable_columns().subspan(cells.begin, cells.size()))
        ++counts[mapping.row + col];
    } else {
      ForEach([counts](uint32_t row, uint32_t /*col*/, T /*value*/) { ++counts[row]; });
    }
  }

  // Puts each cell at the `next` place of its row.
  void Place(uint32_t* next, const Block& block) const {
    constexpr size_t kAhead = 16;
    uint32_t* columns = block.mutable_columns().data();
    T* values = block.mutable_values<T>().data();
    const auto place = [=](uint32_t row, uint32_t col, T value) {
      const uint32_t c = next[row]++;
      columns[c] = col;
      values[c] = value;
    };
    if (!found_) {
      ForEach(place);
      return;
    }
    const std::span cells(*found_);
    for (size_t n = 0; n < cells.size(); ++n) {
      // Stores wait for memory one after another, and prefetches together.
      const uint32_t later = next[cells[std::min(n + kAhead, cells.size() - 1)].row];
      __builtin_prefetch(columns + later);
      __builtin_prefetch(values + later);
      place(cells[n].row, cells[n].col, cells[n].value);
    }
  }

 private:
  template <typename From>
  void Seek(std::pmr::vector<LaidCell<T>>& found) const {
    const auto& [block, mapping] = *slice_;
    const SparseWindow<From> sparse(block, mapping.window);
    // As many as there are if the cells lie evenly, and a few more.
    const int64_t share =
        sparse.row_cells().size() * mapping.window.cols.size() / block.shape().cols;
    found.reserve(share + share / 16);
    const auto add = [&found, mapping = slice_->mapping](int64_t i, int64_t j, From value) {
      if (mapping.transposed) std::swap(i, j);
      found.push_back({static_cast<uint32_t>(mapping.row + i),
                       static_cast<uint32_t>(mapping.col + j), static_cast<T>(value)});
    };
    if (IsBestScanned(*slice_)) {
      ScanWindow(sparse, add);
    } else {
      ForEachCell<From>(block, mapping.window, add);
    }
  }

  const BlockSlice* slice_;
  std::optional<std::pmr::vector<LaidCell<T>>> found_;
};

template <typename T>
Block SortByCounting(const Submatrix& submatrix, MemoryPool& pool) {
  std::vector<SliceCells<T>> slices;
  slices.reserve(submatrix.slices.size());
  std::pmr::vector<uint32_t> next(submatrix.shape.rows, &pool);
  for (const BlockSlice& slice : submatrix.slices)
    slices.emplace_back(slice, pool).Count(next.data());
  SparseRows rows(pool);
  for (int64_t row = 0; row < submatrix.shape.rows; ++row) rows.Add(row, next[row]);
  const Block block = rows.Allocate(submatrix.shape, kElementTypeOf<T>);
  std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
  for (const SliceCells<T>& slice : slices) slice.Place(next.data(), block);
  return block;
}

template <typename T>
Block SortByComparing(const Submatrix& submatrix, MemoryPool& pool) {
  struct Ordered {
    LaidCell<T> cell;
    uint32_t order;
  };
  std::pmr::vector<Ordered> cells(&pool);
  for (const BlockSlice& slice : submatrix.slices) {
    SliceCells<T>(slice, pool).ForEach([&](uint32_t row, uint32_t col, T value) {
      cells.push_back({{row, col, value}, static_cast<uint32_t>(cells.size())});
    });
  }
  std::ranges::sort(cells, {},
                    [](const Ordered& next) { return uint64_t{next.cell.row} << 32 | next.order; });
  SparseBuilder<T> sorted(submatrix.shape, pool);
  sorted.Reserve(std::ssize(cells));
  for (const auto& [cell, order] : cells) sorted.Add(cell.row, cell.col, cell.value);
  return std::move(sorted).Finish();
}

// Whether the slices are sparse, each below the one before, and best copied row by row.
bool AreStacked(std::span<const BlockSlice> slices) {
  int64_t end = 0;
  return std::ranges::all_of(slices, [&](const BlockSlice& slice) {
    return slice.block.kind() == Kind::kSparse && !slice.mapping.transposed &&
           !IsBestScanned(slice) &&
           std::exchange(end, slice.mapping.target().rows.end) <= slice.mapping.row;
  });
}

// Counts the rows of a sparse slice, and gives its cells in as few stretches as they make.
template <typename From>
std::pmr::vector<Range> StretchesOf(const BlockSlice& slice, SparseRows& rows, MemoryPool& pool) {
  StripReader<From> reader(slice.block,
                           HasWholeRows(slice) ? Reading::kRowsOnly : Reading::kColumns);
  std::pmr::vector<Range> stretches(&pool);
  reader.ForEach(reader.Listed(slice.mapping.window.rows), [&](const Strip<From>& strip) {
    const SparseWindow<From> sparse(slice.block, slice.mapping.window, strip);
    for (int64_t n = sparse.listed().begin; n < sparse.listed().end; ++n) {
      const Range cells = sparse.Cells(n).Shifted(strip.first_cell);
      if (cells.empty()) continue;
      rows.Add(slice.mapping.row + sparse.Row(n), cells.size());
      if (stretches.empty() || stretches.back().end < cells.begin) stretches.push_back(cells);
      stretches.back().end = cells.end;
    }
  });
  return stretches;
}

// The cells of stacked slices are in order already.
template <typename T>
Block Concatenate(const Submatrix& submatrix, MemoryPool& pool) {
  SparseRows rows(pool);
  std::vector<std::pmr::vector<Range>> stretches;
  stretches.reserve(submatrix.slices.size());
  for (const BlockSlice& slice : submatrix.slices) {
    stretches.push_back(WithElement(
        slice.block.type(), [&]<typename From>() { return StretchesOf<From>(slice, rows, pool); }));
  }
  const Block joined = rows.Allocate(submatrix.shape, kElementTypeOf<T>);
  uint32_t* columns = joined.mutable_columns().data();
  T* values = joined.mutable_values<T>().data();
  for (size_t n = 0; n < stretches.size(); ++n) {
    const BlockSlice& slice = submatrix.slices[n];
    const auto shift = static_cast<uint32_t>(slice.mapping.col - slice.mapping.window.cols.begin);
    WithElement(slice.block.type(), [&]<typename From>() {
      ArrayReader own_columns(slice.block.stored_indices().columns, pool);
      ArrayReader own_values(slice.block.stored_values<From>(), pool);
      for (const Range stretch : stretches[n]) {
        columns = TransformStretch(own_columns, stretch, columns,
                                   [shift](uint32_t col) { return col + shift; });
        values = TransformStretch(own_values, stretch, values,
                                  [](From value) { return static_cast<T>(value); });
      }
    });
  }
  return joined;
}

}  // namespace

Block GroupByRow(const Submatrix& submatrix, ElementType type, MemoryPool& pool) {
  // A counter for this many rows costs about as much as one cell does in a comparison sort.
  constexpr int64_t kRowsPerCell = 8;
  return WithElement(type, [&]<typename T>() {
    if (AreStacked(submatrix.slices)) return Concatenate<T>(submatrix, pool);
    return submatrix.shape.rows / kRowsPerCell <= CellsAtMost(submatrix)
               ? SortByCounting<T>(submatrix, pool)
               : SortByComparing<T>(submatrix, pool);
  });
}

}  // namespace cuboid
