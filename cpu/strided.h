#pragma once

#include <cstdint>

#include "core/data/block.h"

namespace cuboid {

// A dense matrix that something else owns, row by row or column by column, as BLAS takes it.
template <typename T>
struct Strided {
  static Strided Of(DenseView<T> cells) {
    return {cells.data, cells.rows, cells.cols, cells.stride, true};
  }
  static Strided ByColumns(T* data, int64_t rows, int64_t cols, int64_t stride) {
    return {data, rows, cols, stride, false};
  }
  static Strided Column(T* data, int64_t rows, int64_t step = 1) {
    return {data, rows, 1, step, true};
  }

  int64_t row_step() const { return by_rows ? stride : 1; }
  int64_t col_step() const { return by_rows ? 1 : stride; }
  T& operator()(int64_t i, int64_t j) const { return data[i * row_step() + j * col_step()]; }

  Strided<const T> AsConst() const { return {data, rows, cols, stride, by_rows}; }
  Strided Transposed() const { return {data, cols, rows, stride, !by_rows}; }
  Strided Window(Range down, Range across) const {
    return {data + down.begin * row_step() + across.begin * col_step(), down.size(), across.size(),
            stride, by_rows};
  }
  Strided Rows(Range down) const { return Window(down, {0, cols}); }
  Strided Cols(Range across) const { return Window({0, rows}, across); }
  // The rows that lie in memory: those of its transpose, if it goes by columns.
  DenseView<T> AsStored() const {
    return {data, by_rows ? rows : cols, by_rows ? cols : rows, stride};
  }

  bool operator==(const Strided&) const = default;

  T* data = nullptr;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;
  bool by_rows = true;
};

// One triangle of a square. The other is not read, nor the diagonal if it counts as ones.
template <typename T>
struct Triangle {
  Triangle Transposed() const { return {cells.Transposed(), !lower, unit}; }
  Triangle Part(Range range) const { return {cells.Window(range, range), lower, unit}; }

  Strided<T> cells;
  bool lower = true;
  bool unit = false;
};

// A matrix by columns that owns its cells, which are at first uninitialized.
template <typename T>
struct Scratch : Strided<T> {
  Scratch(Shape shape, MemoryPool& pool)
      : Strided<T>{nullptr, shape.rows, shape.cols, shape.rows, false},
        buffer(pool.Allocate(shape.rows * shape.cols * sizeof(T))) {
    this->data = reinterpret_cast<T*>(buffer.data());
  }

  Buffer buffer;
};

}  // namespace cuboid
