#pragma once

#include <cstdint>
#include <span>

#include "core/data/block.h"
#include "cpu/cell_interpreter.h"

namespace cuboid {

struct Position {
  uint32_t row;
  uint32_t col;
};

// Reads strips of up to `kStripCells` cells from a block of any type, broadcast to `shape` and
// converted to `T`. A strip is valid until the next read.
template <typename T>
class CellReader {
 public:
  CellReader(Block block, Shape shape, MemoryPool& pool);

  // The cells in a range of row-major positions. The block is dense.
  const T* Read(Range cells);
  // The cells at these positions, which are in row-major order. The block is of either kind.
  const T* Read(std::span<const Position> positions);

 private:
  template <typename From>
  void ReadBroadcast(Range cells);
  template <typename From>
  void ReadSparse(std::span<const Position> positions);

  T* strip() const { return reinterpret_cast<T*>(strip_.data()); }

  Block block_;
  Shape shape_;
  int64_t row_step_;  // 0 if the block's one row stands for all, else 1
  int64_t col_step_;
  Buffer strip_;
};

}  // namespace cuboid
