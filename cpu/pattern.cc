#include "cpu/pattern.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/data/strips.h"
#include "cpu/sparse_rows.h"

namespace cuboid {
namespace {

// A sparse block's remaining rows.
class RowCursor {
 public:
  explicit RowCursor(const SparseView<void>& pattern) : pattern_(pattern) {}

  // `kMaxBlockSide` once there is none.
  int64_t row() const {
    return next_ < pattern_.listed_rows ? pattern_.RowId(next_) : kMaxBlockSide;
  }
  // The cells of a row that does not lie beyond the next one.
  Range Take(int64_t wanted) {
    const int64_t begin = pattern_.offsets[next_];
    if (row() == wanted) ++next_;
    return {begin, pattern_.offsets[next_]};
  }

 private:
  SparseView<void> pattern_;
  int64_t next_ = 0;
};

// One side of a merge: the cells that are left of a row, and where each cell goes.
struct MergeSide {
  const uint32_t* columns;
  uint32_t* places;
  Range cells;
};

// Writes the columns from `end` on, and gives the new end. No branch depends on a column.
int64_t MergeColumns(MergeSide a, MergeSide b, uint32_t* columns, int64_t end) {
  int64_t i = a.cells.begin;
  int64_t j = b.cells.begin;
  for (; i < a.cells.end && j < b.cells.end; ++end) {
    const uint32_t first = a.columns[i];
    const uint32_t second = b.columns[j];
    columns[end] = std::min(first, second);
    a.places[i] = b.places[j] = static_cast<uint32_t>(end);
    i += static_cast<int64_t>(first <= second);
    j += static_cast<int64_t>(second <= first);
  }
  const MergeSide& rest = i < a.cells.end ? a : b;
  for (int64_t c = i < a.cells.end ? i : j; c < rest.cells.end; ++c, ++end) {
    columns[end] = rest.columns[c];
    rest.places[c] = static_cast<uint32_t>(end);
  }
  return end;
}

CellUnion UniteTwo(const Block& first, const Block& second, ElementType type, MemoryPool& pool) {
  const SparseView<void> a = first.sparse<void>();
  const SparseView<void> b = second.sparse<void>();
  std::vector<std::pmr::vector<uint32_t>> places;
  places.emplace_back(first.cells(), &pool);
  places.emplace_back(second.cells(), &pool);
  const Buffer room = pool.Allocate((first.cells() + second.cells()) * sizeof(uint32_t));
  auto* columns = reinterpret_cast<uint32_t*>(room.data());
  SparseRows rows(pool);
  int64_t cells = 0;
  RowCursor a_rows(a);
  RowCursor b_rows(b);
  for (int64_t row = 0; (row = std::min(a_rows.row(), b_rows.row())) < kMaxBlockSide;) {
    const int64_t end =
        MergeColumns({a.columns, places[0].data(), a_rows.Take(row)},
                     {b.columns, places[1].data(), b_rows.Take(row)}, columns, cells);
    rows.Add(row, end - cells);
    cells = end;
  }
  const Block block = rows.Allocate(first.shape(), type);
  std::copy_n(columns, cells, block.mutable_columns().data());
  return {block, std::move(places)};
}

template <typename Mark>
int64_t CountMarks(std::span<const Mark> marks) {
  uint32_t count = 0;  // narrow, to fill the vectors
  for (const Mark mark : marks) count += mark != 0 ? 1 : 0;
  return count;
}

// Copies the cells whose marks are not zero, and tells how many. To need no branch it writes the
// others too, where the next will be.
template <typename Mark, typename T>
int64_t CopyMarked(std::span<const Mark> marks, const T* cells, const auto& col_of,
                   uint32_t* columns, T* values) {
  while (!marks.empty() && marks.back() == 0) marks = marks.first(marks.size() - 1);
  int64_t count = 0;
  for (size_t n = 0; n < marks.size(); ++n) {
    columns[count] = col_of(n);
    values[count] = cells[n];
    count += marks[n] != 0 ? 1 : 0;
  }
  return count;
}

template <typename T, typename Mark>
Block MarkedCellsOf(DenseView<const T> cells, DenseView<const Mark> mask, MemoryPool& pool) {
  const auto marks = [&](int64_t row) { return std::span(mask.Row(row), mask.cols); };
  SparseRows rows(pool);
  for (int64_t row = 0; row < mask.rows; ++row) rows.Add(row, CountMarks(marks(row)));
  const Block kept = rows.Allocate({mask.rows, mask.cols}, kElementTypeOf<T>);
  uint32_t* columns = kept.mutable_columns().data();
  T* values = kept.mutable_values<T>().data();
  for (int64_t row = 0, done = 0; row < mask.rows; ++row) {
    done += CopyMarked(
        marks(row), cells.Row(row), [](size_t col) { return static_cast<uint32_t>(col); },
        columns + done, values + done);
  }
  return kept;
}

}  // namespace

int64_t LongestRow(const Block& sparse) {
  const SparseView<void> pattern = sparse.sparse<void>();
  uint32_t longest = 0;
  for (int64_t n = 0; n < pattern.listed_rows; ++n)
    longest = std::max(longest, pattern.offsets[n + 1] - pattern.offsets[n]);
  return longest;
}

bool HaveSameCells(const Block& a, const Block& b) {
  if (a.kind() != Kind::kSparse || b.kind() != Kind::kSparse || a.shape() != b.shape() ||
      a.cells() != b.cells())
    return false;
  if (a.is_packed() == b.is_packed() && a.header().listed_rows == b.header().listed_rows) {
    const std::span x = a.pieces()[1];
    const std::span y = b.pieces()[1];
    return x.size() == y.size() &&
           (x.data() == y.data() || std::memcmp(x.data(), y.data(), x.size()) == 0);
  }
  const SparseView<void> x = a.sparse<void>();
  const SparseView<void> y = b.sparse<void>();
  const int64_t rows = x.listed_rows;
  return rows == y.listed_rows && std::equal(x.offsets, x.offsets + rows, y.offsets) &&
         (x.row_ids == nullptr || std::equal(x.row_ids, x.row_ids + rows, y.row_ids)) &&
         std::equal(x.columns, x.columns + a.cells(), y.columns);
}

Block WithoutZeros(const Block& sparse, MemoryPool& pool) {
  return WithElement(sparse.type(), [&]<typename T>() {
    return WithoutZeros(sparse, std::ranges::count(sparse.mutable_values<const T>(), T{0}), pool);
  });
}

Block WithoutZeros(const Block& sparse, int64_t zeros, MemoryPool& pool) {
  if (zeros == 0) return sparse;
  if (zeros == sparse.cells()) return SparseRows(pool).Allocate(sparse.shape(), sparse.type());
  return WithElement(sparse.type(), [&]<typename T>() {
    SparseRows rows(pool);
    ForEachStrip<T>(sparse, Reading::kValues, [&](const Strip<T>& strip) {
      const SparseView<T>& view = strip.view;
      for (int64_t n = strip.listed.begin; n < strip.listed.end; ++n)
        rows.Add(view.RowId(n), CountMarks(std::span(view.values + view.offsets[n],
                                                     view.values + view.offsets[n + 1])));
    });
    Block kept = rows.Allocate(sparse.shape(), sparse.type());
    int64_t done = 0;
    ForEachStrip<T>(sparse, Reading::kCells, [&](const Strip<T>& strip) {
      const SparseView<T> view = strip.view;
      done += CopyMarked(
          std::span(view.values, strip.cells().size()), view.values,
          [&](size_t c) { return view.columns[c]; }, kept.mutable_columns().data() + done,
          kept.mutable_values<T>().data() + done);
    });
    return kept;
  });
}

Block DenseCellsWhere(const Block& values, const Block& mask, MemoryPool& pool) {
  return WithElement(values.type(), [&]<typename T>() {
    return WithElement(mask.type(), [&]<typename Mark>() {
      return MarkedCellsOf(values.dense<T>(), mask.dense<Mark>(), pool);
    });
  });
}

CellUnion UniteCells(std::span<const Block> operands, ElementType type, MemoryPool& pool) {
  CellUnion all = UniteTwo(operands[0], operands[1], type, pool);
  for (const Block& operand : operands.subspan(2)) {
    CellUnion wider = UniteTwo(all.block, operand, type, pool);
    for (std::pmr::vector<uint32_t>& places : all.places) {
      for (uint32_t& place : places) place = wider.places[0][place];
    }
    all.block = wider.block;
    all.places.push_back(std::move(wider.places[1]));
  }
  return all;
}

}  // namespace cuboid
