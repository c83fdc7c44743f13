#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "core/data/block.h"

namespace cuboid {

// Counts the cells of a sparse block's rows, from the top, so that they can be written in place.
class SparseRows {
 public:
  explicit SparseRows(MemoryPool& pool) : pool_(&pool), row_ids_(&pool), offsets_(&pool) {}

  void Add(int64_t row, int64_t cells) {
    if (cells > 0 && row != last_row_) {
      last_row_ = row;
      row_ids_.push_back(static_cast<uint32_t>(row));
      offsets_.push_back(static_cast<uint32_t>(cells_));
    }
    cells_ += cells;
  }

  // Once. The caller fills the block's columns and values.
  Block Allocate(Shape shape, ElementType type) {
    offsets_.push_back(static_cast<uint32_t>(cells_));
    return Block::Sparse(shape, type, cells_, row_ids_, offsets_, *pool_);
  }

 private:
  MemoryPool* pool_;
  int64_t last_row_ = -1;
  int64_t cells_ = 0;
  std::pmr::vector<uint32_t> row_ids_;
  std::pmr::vector<uint32_t> offsets_;
};

}  // namespace cuboid
