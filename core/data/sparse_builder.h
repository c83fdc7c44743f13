#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "core/data/block.h"

namespace cuboid {

// Collects the cells of a sparse block, in row-major order and each at most once.
template <typename T>
class SparseBuilder {
 public:
  SparseBuilder(Shape shape, MemoryPool& pool)
      : shape_(shape), pool_(&pool), row_ids_(&pool), offsets_(&pool) {}
  SparseBuilder(SparseBuilder&&) = default;
  SparseBuilder& operator=(SparseBuilder&&) = default;

  void Reserve(int64_t cells) {
    if (cells <= capacity_) return;
    Enlarge(columns_, sizeof(uint32_t), cells);
    Enlarge(values_, sizeof(T), cells);
    capacity_ = cells;
  }

  // Stores the cell, even if it is zero.
  void Add(int64_t row, int64_t col, T value) {
    AddRun(row, 1, [&](uint32_t* columns, T* values) {
      *columns = static_cast<uint32_t>(col);
      *values = value;
      return 1;
    });
  }

  // Stores more cells of one row. `write(columns, values)` has room for `most`, and tells how many
  // of them count.
  void AddRun(int64_t row, int64_t most, const auto& write) {
    if (cells_ + most > capacity_) [[unlikely]]
      Reserve(std::max(cells_ + most, 2 * capacity_));
    const int64_t count = write(columns() + cells_, values() + cells_);
    if (row != last_row_ && count > 0) {
      last_row_ = row;
      row_ids_.push_back(static_cast<uint32_t>(row));
      offsets_.push_back(static_cast<uint32_t>(cells_));
    }
    cells_ += count;
  }

  // Stores more cells of one row, but for the zeros. `value_at(col)` is called once for each of the
  // columns, in their order.
  void AddNonZeros(int64_t row, const std::ranges::sized_range auto& cols, const auto& value_at) {
    AddRun(row, std::ranges::ssize(cols), [&](uint32_t* columns, T* values) {
      int64_t count = 0;
      for (const uint32_t col : cols) {
        const T value = value_at(col);
        columns[count] = col;
        values[count] = value;
        count += value != 0 ? 1 : 0;
      }
      return count;
    });
  }

  Block Finish() && {
    offsets_.push_back(static_cast<uint32_t>(cells_));
    return Block::Sparse<T>(shape_, row_ids_, offsets_, {columns(), columns() + cells_},
                            {values(), values() + cells_}, *pool_);
  }

 private:
  uint32_t* columns() const { return reinterpret_cast<uint32_t*>(columns_.data()); }
  T* values() const { return reinterpret_cast<T*>(values_.data()); }

  void Enlarge(Buffer& buffer, size_t cell_bytes, int64_t cells) const {
    Buffer larger = pool_->Allocate(cells * cell_bytes);
    std::copy_n(buffer.data(), cells_ * cell_bytes, larger.data());
    buffer = std::move(larger);
  }

  Shape shape_;
  MemoryPool* pool_;
  int64_t last_row_ = -1;
  int64_t cells_ = 0;
  int64_t capacity_ = 0;
  std::pmr::vector<uint32_t> row_ids_;
  std::pmr::vector<uint32_t> offsets_;
  // Not vectors, which would clear the room that `AddRun` hands out.
  Buffer columns_;
  Buffer values_;
};

}  // namespace cuboid
