#include "cpu/assemble.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/data/sparse_builder.h"
#include "core/data/summation.h"
#include "cpu/paint.h"
#include "cpu/pattern.h"
#include "cpu/row_accumulator.h"
#include "cpu/row_groups.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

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

// They are not worth widening all of a packed block.
void WidenIfFewRows(BlockSlice& slice, MemoryPool& pool) {
  Range& rows = slice.mapping.window.rows;
  if (!slice.block.is_packed() || rows.size() > slice.block.shape().rows / 8 ||
      slice.block.stored_indices().columns.plain != nullptr)
    return;
  slice.block = slice.block.PlainRows(rows, pool);
  rows = {0, rows.size()};
}

// The same cells in another type.
template <typename From, typename T>
Block ConvertSparse(const Block& block, MemoryPool& pool) {
  Block converted = Block::WithCellsOf(block, kElementTypeOf<T>, pool);
  ArrayReader<From> values(block.stored_values<From>(), pool);
  TransformStretch(values, {0, block.cells()}, converted.mutable_values<T>().data(),
                   [](From value) { return static_cast<T>(value); });
  return converted;
}

Block AssembleSparse(Submatrix submatrix, ElementType type, MemoryPool& pool) {
  if (IsOneBlock(submatrix, Kind::kDense, type)) {
    const Block& dense = submatrix.slices.front().block;
    return DenseCellsWhere(dense, dense, pool);
  }
  if (type == ElementType::kFloat64 && IsOneBlock(submatrix, Kind::kSparse, ElementType::kFloat32))
    return ConvertSparse<float, double>(submatrix.slices.front().block, pool);
  if (type == ElementType::kFloat32 && IsOneBlock(submatrix, Kind::kSparse, ElementType::kFloat64))
    return ConvertSparse<double, float>(submatrix.slices.front().block, pool);
  for (BlockSlice& slice : submatrix.slices) WidenIfFewRows(slice, pool);
  if (IsOneBlock(submatrix, Kind::kSparse, type)) return submatrix.slices.front().block;
  // Slices do not overlap, so taking them from left to right leaves every row sorted.
  std::ranges::sort(submatrix.slices, {}, [](const BlockSlice& slice) {
    return std::pair(slice.mapping.col, slice.mapping.row);
  });
  return GroupByRow(submatrix, type, pool);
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
  const Block grouped = GroupByRow(terms, kElementTypeOf<T>, pool);
  const SparseView<T> rows = grouped.sparse<T>();
  RowAccumulator<T, Sum> accumulator(terms.shape.cols, grouped.cells(), pool);
  SparseBuilder<T> sum(terms.shape, pool);
  for (int64_t n = 0; n < rows.listed_rows; ++n) {
    accumulator.Add(1, rows.columns, rows.values, {rows.offsets[n], rows.offsets[n + 1]});
    accumulator.Flush(rows.RowId(n), sum);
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
  if (kind == Kind::kSparse) return AssembleSparse(submatrix, type, pool);
  return WithElement(type, [&]<typename T>() { return AssembleDense<T>(submatrix, pool); });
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
      return kind == Kind::kDense ? only : WithoutZeros(only, pool);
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
