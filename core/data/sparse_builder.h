#pragma once

#include <cstdint>
#include <limits>
#include <memory_resource>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/data/block.h"

namespace cuboid {

// Collects the cells of a sparse block, in row-major order and each at most once.
template <typename T>
class SparseBuilder {
 public:
  SparseBuilder(Shape shape, MemoryPool& pool)
      : shape_(shape),
        pool_(&pool),
        row_ids_(&pool),
        offsets_(&pool),
        columns_(&pool),
        values_(&pool) {}

  void Reserve(int64_t cells) {
    columns_.reserve(cells);
    values_.reserve(cells);
  }

  // Stores the cell, even if it is zero.
  void Add(int64_t row, int64_t col, T value) {
    if (row != last_row_) {
      last_row_ = row;
      row_ids_.push_back(static_cast<uint32_t>(row));
      offsets_.push_back(static_cast<uint32_t>(values_.size()));
    }
    columns_.push_back(static_cast<uint32_t>(col));
    values_.push_back(value);
  }

  // Stores a whole row, but for its zeros. `value_at(col)` is called once for each column.
  void AddNonZeros(int64_t row, std::span<const uint32_t> columns, const auto& value_at) {
    const size_t first = values_.size();
    columns_.insert(columns_.end(), columns.begin(), columns.end());
    values_.insert(values_.end(), columns.size(), T{0});
    size_t end = first;
    for (const uint32_t col : columns) {
      const T value = value_at(col);
      columns_[end] = col;
      values_[end] = value;
      end += value != 0 ? 1 : 0;
    }
    columns_.resize(end);
    values_.resize(end);
    if (end == first) return;
    row_ids_.push_back(static_cast<uint32_t>(row));
    offsets_.push_back(static_cast<uint32_t>(first));
  }

  Block Finish() && {
    if (values_.size() > std::numeric_limits<uint32_t>::max()) {
      throw Error(ErrorCode::kLimit, "more than 2^32 cells of a sparse matrix fall in one block");
    }
    offsets_.push_back(static_cast<uint32_t>(values_.size()));
    return Block::Sparse<T>(shape_, row_ids_, offsets_, columns_, values_, *pool_);
  }

 private:
  Shape shape_;
  MemoryPool* pool_;
  int64_t last_row_ = -1;
  std::pmr::vector<uint32_t> row_ids_;
  std::pmr::vector<uint32_t> offsets_;
  std::pmr::vector<uint32_t> columns_;
  std::pmr::vector<T> values_;
};

}  // namespace cuboid
