#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "core/data/block.h"
#include "cpu/cell_interpreter.h"

namespace cuboid {

// Some cells of one row, from left to right.
struct RowRun {
  int64_t row = 0;
  std::span<const uint32_t> columns;
};

// Reads strips of up to `kStripCells` cells from a block of any type, broadcast to `shape` and
// converted to `T`. A strip is valid until the next read.
template <typename T>
class CellReader {
 public:
  CellReader(Block block, Shape shape, MemoryPool& pool);

  // The cells in a range of row-major positions. The block is dense.
  const T* Read(Range cells);
  // The cells of these runs, whose columns follow each other in memory. The block is of either
  // kind.
  const T* Read(std::span<const RowRun> runs);

 private:
  template <typename From>
  void ReadBroadcast(Range cells);
  template <typename From>
  void ReadDense(std::span<const RowRun> runs);
  template <typename From>
  void ReadSparse(const SparseView<From>& view, const RowRun& run, T* out);

  T* strip() const { return reinterpret_cast<T*>(strip_.data()); }

  Block block_;
  Shape shape_;
  int64_t row_step_;  // 0 if the block's one row stands for all, else 1
  int64_t col_step_;
  Buffer strip_;
  // For each column of a sparse block that is not too wide, its cell in the latest row that had
  // one.
  std::pmr::vector<uint32_t> latest_cells_;
};

}  // namespace cuboid
