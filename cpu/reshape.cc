#include "cpu/reshape.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ops/reshaping.h"
#include "cpu/paint.h"
#include "cpu/row_pieces.h"
#include "cpu/sparse_rows.h"

namespace cuboid {
namespace {

template <typename T>
Block ReshapeDense(const Submatrix& source, std::span<const Region> windows, Shape shape,
                   MemoryPool& pool) {
  Block result = Block::Dense(shape, kElementTypeOf<T>, pool);
  T* next = result.mutable_values<T>().data();
  for (const Region& window : windows) {
    const auto [rows, cols] = window.shape();
    Paint(source, window, DenseView<T>{next, rows, cols, cols});
    next += rows * cols;
  }
  return result;
}

template <typename T>
Block ReshapeSparse(const Submatrix& source, std::span<const Region> windows, Shape shape,
                    MemoryPool& pool) {
  const auto for_each_piece = [&](const auto& visit) {
    int64_t before = 0;  // the tile's cells that the earlier windows have
    for (const Region& window : windows) {
      ForEachRowPiece<T>(source.Window(window), [&](int64_t row, const RowPiece<T>& piece) {
        visit(before + row * window.cols.size() + piece.shift, piece);
      });
      before += window.rows.size() * window.cols.size();
    }
  };
  // Moves `row` to each cell, and calls `visit(col)`. It divides only where a row has ended.
  int64_t row = 0;
  const auto place = [&](int64_t start, const RowPiece<T>& piece, const auto& visit) {
    for (const uint32_t col : piece.columns) {
      if (start + col >= (row + 1) * shape.cols) row = (start + col) / shape.cols;
      visit(start + col - row * shape.cols);
    }
  };
  SparseRows rows(pool);
  for_each_piece([&](int64_t start, const RowPiece<T>& piece) {
    place(start, piece, [&](int64_t /*col*/) { rows.Add(row, 1); });
  });
  Block result = rows.Allocate(shape, kElementTypeOf<T>);
  uint32_t* columns = result.mutable_columns().data();
  T* values = result.mutable_values<T>().data();
  row = 0;
  for_each_piece([&](int64_t start, const RowPiece<T>& piece) {
    place(start, piece, [&](int64_t col) { *columns++ = static_cast<uint32_t>(col); });
    values = std::copy_n(piece.values, piece.columns.size(), values);
  });
  return result;
}

}  // namespace

Block Reshape(const Submatrix& source, int64_t width, const Region& tile, Kind kind,
              ElementType type, MemoryPool& pool) {
  const std::vector<Region> windows = WindowsReshapedTo(tile, width, source.shape.cols);
  return WithElement(type, [&]<typename T>() {
    return kind == Kind::kDense ? ReshapeDense<T>(source, windows, tile.shape(), pool)
                                : ReshapeSparse<T>(source, windows, tile.shape(), pool);
  });
}

}  // namespace cuboid
