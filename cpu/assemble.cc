#include "cpu/assemble.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/data/sparse_builder.h"
#include "core/data/summation.h"
#include "cpu/paint.h"
#include "cpu/row_accumulator.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// The stored cells of a submatrix, sorted by row. Within a row they keep the order of their slices.
template <typename T>
struct RowGroups {
  RowGroups(const Submatrix& submatrix, MemoryPool& pool)
      : row_ids(&pool), offsets(&pool), columns(&pool), values(&pool) {
    if (submatrix.shape.rows / kRowsPerCell <= CellsAtMost(submatrix)) {
      SortByCounting(submatrix, pool);
    } else {
      SortByComparing(submatrix, pool);
    }
    offsets.push_back(static_cast<uint32_t>(values.size()));
  }

  std::pmr::vector<uint32_t> row_ids;
  std::pmr::vector<uint32_t> offsets;
  std::pmr::vector<uint32_t> columns;
  std::pmr::vector<T> values;

 private:
  // A counter for this many rows costs about as much as one cell does in a comparison sort.
  static constexpr int64_t kRowsPerCell = 8;

  static int64_t CellsAtMost(const Submatrix& submatrix) {
    int64_t cells = 0;
    for (const auto& [block, mapping] : submatrix.slices) {
      cells += block.kind() == Kind::kDense
                   ? mapping.window.rows.size() * mapping.window.cols.size()
                   : WithElement(block.type(), [&]<typename From>() {
                       return SparseWindow<From>(block, mapping.window).row_cells().size();
                     });
    }
    return cells;
  }

  static void ForEachStoredCell(const Submatrix& submatrix, const auto& visit) {
    for (const BlockSlice& slice : submatrix.slices) {
      const bool keep_zeros = slice.block.kind() == Kind::kSparse;
      ForEachLaidCell<T>(slice.block, slice.mapping, [&](int64_t row, int64_t col, T value) {
        if (keep_zeros || value != 0) {
          visit(static_cast<uint32_t>(row), static_cast<uint32_t>(col), value);
        }
      });
    }
  }

  void Resize(int64_t cells) {
    if (cells > int64_t{std::numeric_limits<uint32_t>::max()}) {
      throw Error(ErrorCode::kLimit, "more than 2^32 cells of a sparse matrix fall in one block");
    }
    columns.resize(cells);
    values.resize(cells);
  }

  void SortByCounting(const Submatrix& submatrix, MemoryPool& pool) {
    std::pmr::vector<int64_t> next(submatrix.shape.rows, &pool);
    ForEachStoredCell(submatrix, [&](uint32_t row, uint32_t /*col*/, T /*value*/) { ++next[row]; });
    int64_t cells = 0;
    for (int64_t row = 0; row < submatrix.shape.rows; ++row) {
      if (next[row] == 0) continue;
      row_ids.push_back(static_cast<uint32_t>(row));
      offsets.push_back(static_cast<uint32_t>(cells));
      cells += std::exchange(next[row], cells);
    }
    Resize(cells);
    ForEachStoredCell(submatrix, [&](uint32_t row, uint32_t col, T value) {
      const int64_t c = next[row]++;
      columns[c] = col;
      values[c] = value;
    });
  }

  void SortByComparing(const Submatrix& submatrix, MemoryPool& pool) {
    struct Cell {
      uint32_t row, order, col;
      T value;
    };
    std::pmr::vector<Cell> cells(&pool);
    ForEachStoredCell(submatrix, [&](uint32_t row, uint32_t col, T value) {
      cells.push_back({row, static_cast<uint32_t>(cells.size()), col, value});
    });
    Resize(std::ssize(cells));
    std::ranges::sort(cells, {},
                      [](const Cell& cell) { return uint64_t{cell.row} << 32 | cell.order; });
    for (size_t c = 0; c < cells.size(); ++c) {
      if (c == 0 || cells[c].row != cells[c - 1].row) {
        row_ids.push_back(cells[c].row);
        offsets.push_back(static_cast<uint32_t>(c));
      }
      columns[c] = cells[c].col;
      values[c] = cells[c].value;
    }
  }
};

bool IsOneBlock(const Submatrix& submatrix, Kind kind, ElementType type) {
  if (submatrix.slices.size() != 1) return false;
  const auto& [block, mapping] = submatrix.slices.front();
  return block.kind() == kind && block.type() == type && block.shape() == submatrix.shape &&
         mapping == WindowMap{Region::Of(submatrix.shape)};
}

template <typename T>
Block AssembleDense(const Submatrix& submatrix, MemoryPool& pool) {
  Block block = Block::Dense(submatrix.shape, kElementTypeOf<T>, pool);
  Paint(submatrix, Region::Of(submatrix.shape), block.mutable_dense<T>());
  return block;
}

template <typename T>
Block AssembleSparse(Submatrix submatrix, MemoryPool& pool) {
  // Slices do not overlap, so taking them from left to right leaves every row sorted.
  std::ranges::sort(submatrix.slices, {},
                    [](const BlockSlice& slice) { return slice.mapping.col; });
  const RowGroups<T> rows(submatrix, pool);
  return Block::Sparse<T>(submatrix.shape, rows.row_ids, rows.offsets, rows.columns, rows.values,
                          pool);
}

template <typename T, typename Sum>
Block AddUpDense(const Submatrix& terms, MemoryPool& pool) {
  if (terms.slices.empty()) return Block::Zeros(terms.shape, kElementTypeOf<T>, pool);
  const Block sum = AssembleDense<Sum>({terms.shape, {terms.slices.front()}}, pool);
  for (const auto& [block, mapping] : std::span(terms.slices).subspan(1)) {
    const DenseView<Sum> out = sum.mutable_dense<Sum>().Window(mapping.target());
    ForEachCell<T>(block, mapping.window,
                   [out](int64_t i, int64_t j, T term) { out.Row(i)[j] += term; });
  }
  return Convert(sum, kElementTypeOf<T>, pool);
}

template <typename T, typename Sum>
Block AddUpSparse(const Submatrix& terms, MemoryPool& pool) {
  const RowGroups<T> rows(terms, pool);
  RowAccumulator<T, Sum> accumulator(terms.shape.cols, std::ssize(rows.values), pool);
  SparseBuilder<T> sum(terms.shape, pool);
  for (size_t n = 0; n < rows.row_ids.size(); ++n) {
    accumulator.Add(1, rows.columns.data(), rows.values.data(),
                    {rows.offsets[n], rows.offsets[n + 1]});
    accumulator.Flush(rows.row_ids[n], sum);
  }
  return std::move(sum).Finish();
}

// Two blocks are sorted already, so their sum is one merge.
template <typename T>
Block AddSparse(const Block& first, const Block& second, MemoryPool& pool) {
  const SparseView<T> b = second.sparse<T>();
  SparseBuilder<T> sum(first.shape(), pool);
  sum.Reserve(first.cells() + second.cells());
  int64_t listed = 0;  // the row and the cell of `second` that come next
  int64_t cell = 0;
  // Adds the cells of `second` that come before this place, and gives the one that is there.
  const auto advance_to = [&](std::pair<int64_t, int64_t> place) -> T {
    for (; cell < second.cells(); ++cell) {
      while (b.offsets[listed + 1] == cell) ++listed;
      const std::pair<int64_t, int64_t> at(b.RowId(listed), b.columns[cell]);
      if (at >= place) return at == place ? b.values[cell++] : 0;
      if (b.values[cell] != 0) sum.Add(at.first, at.second, b.values[cell]);
    }
    return 0;
  };
  ForEachCell<T>(first, Region::Of(first.shape()), [&](int64_t row, int64_t col, T value) {
    const T total = value + advance_to({row, col});
    if (total != 0) sum.Add(row, col, total);
  });
  advance_to({kMaxBlockSide, 0});
  return std::move(sum).Finish();
}

}  // namespace

Block Assemble(const Submatrix& submatrix, Kind kind, ElementType type, MemoryPool& pool) {
  if (IsOneBlock(submatrix, kind, type)) return submatrix.slices.front().block;
  return WithElement(type, [&]<typename T>() {
    return kind == Kind::kDense ? AssembleDense<T>(submatrix, pool)
                                : AssembleSparse<T>(submatrix, pool);
  });
}

Block Convert(const Block& block, ElementType type, MemoryPool& pool) {
  return block.type() == type ? block : Assemble(Submatrix::Of(block), block.kind(), type, pool);
}

Block AddUp(const Submatrix& terms, Kind kind, ElementType type, MemoryPool& pool) {
  for (const auto& [block, mapping] : terms.slices) {
    CUBOID_CHECK(block.kind() == kind && block.type() == type && !mapping.transposed);
  }
  return WithElement(type, [&]<typename T>() {
    if (IsOneBlock(terms, kind, type)) {
      const Block& only = terms.slices[0].block;
      if (kind == Kind::kDense || std::ranges::count(only.mutable_values<const T>(), T{0}) == 0)
        return only;
    }
    return WithSumType<T>(std::ssize(terms.slices), [&]<typename Sum>() {
      return kind == Kind::kDense ? AddUpDense<T, Sum>(terms, pool)
                                  : AddUpSparse<T, Sum>(terms, pool);
    });
  });
}

Block Accumulate(const Block& sum, const Block& term, MemoryPool& pool) {
  CUBOID_CHECK(sum.shape() == term.shape());
  if (term.cells() == 0) return sum;
  if (sum.kind() == Kind::kSparse) {
    return WithElement(sum.type(), [&]<typename T>() {
      return AddSparse<T>(sum, Convert(term, sum.type(), pool), pool);
    });
  }
  WithElement(sum.type(), [&]<typename Sum>() {
    WithElement(term.type(), [&]<typename T>() {
      Sum* out = sum.mutable_dense<Sum>().data;
      std::transform(out, out + sum.cells(), term.dense<T>().data, out, std::plus<Sum>());
    });
  });
  return sum;
}

}  // namespace cuboid
