#include "cpu/diagonals.h"

#include <algorithm>

#include "cpu/sparse_rows.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

Range ColumnsOn(Range diagonals, int64_t row, int64_t width) {
  return {std::clamp<int64_t>(diagonals.begin + row, 0, width),
          std::clamp<int64_t>(diagonals.end + row, 0, width)};
}

template <typename T>
Block KeepDenseDiagonals(const Block& block, Range diagonals, MemoryPool& pool) {
  Block result = Block::Dense(block.shape(), block.type(), pool);
  const DenseView<const T> in = block.dense<T>();
  const DenseView<T> out = result.mutable_dense<T>();
  for (int64_t i = 0; i < in.rows; ++i) {
    const auto [begin, end] = ColumnsOn(diagonals, i, in.cols);
    std::fill_n(out.Row(i), begin, T{0});
    std::copy(in.Row(i) + begin, in.Row(i) + end, out.Row(i) + begin);
    std::fill_n(out.Row(i) + end, in.cols - end, T{0});
  }
  return result;
}

template <typename T>
Block KeepSparseDiagonals(const Block& block, Range diagonals, MemoryPool& pool) {
  const SparseView<T> in = block.sparse<T>();
  std::pmr::vector<Range> kept(&pool);
  kept.reserve(in.listed_rows);
  SparseRows rows(pool);
  for (int64_t n = 0; n < in.listed_rows; ++n) {
    kept.push_back(CellsIn(in, n, ColumnsOn(diagonals, in.RowId(n), block.shape().cols)));
    rows.Add(in.RowId(n), kept.back().size());
  }
  Block result = rows.Allocate(block.shape(), block.type());
  uint32_t* columns = result.mutable_columns().data();
  T* values = result.mutable_values<T>().data();
  for (const auto [begin, end] : kept) {
    columns = std::copy(in.columns + begin, in.columns + end, columns);
    values = std::copy(in.values + begin, in.values + end, values);
  }
  return result;
}

}  // namespace

Block KeepDiagonals(const Block& block, Range diagonals, MemoryPool& pool) {
  const Range all{1 - block.shape().rows, block.shape().cols};
  const Range kept = all.Intersect(diagonals);
  if (kept == all) return block;
  return WithElement(block.type(), [&]<typename T>() {
    return block.kind() == Kind::kDense ? KeepDenseDiagonals<T>(block, kept, pool)
                                        : KeepSparseDiagonals<T>(block, kept, pool);
  });
}

}  // namespace cuboid
