#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/matrix_source.h"

namespace cuboid::formats {

// A cell's place in row-major order.
using CellKey = unsigned __int128;

constexpr CellKey KeyOf(const Cell& cell) {
  return CellKey{static_cast<uint64_t>(cell.row)} << 64 | static_cast<uint64_t>(cell.col);
}

// The rows and columns that some cells span. Within it, a cell's place in row-major order is
// `(row - top) << col_bits | col`, which takes `bits`: few, for cells that are neighbours.
struct Frame {
  int64_t top = 0;
  int col_bits = 0;
  int bits = 0;

  static Frame Around(std::span<const Cell> cells);
};

bool AreStrictlyAscending(std::span<const Cell> cells);

// Puts cells in row-major order; those of one position keep theirs. It keeps its working space.
class RadixSorter {
 public:
  void Sort(std::vector<Cell>& cells);

 private:
  void SortWords(int low_bit, int bits);

  std::vector<uint64_t> words_;
  std::vector<uint64_t> spare_words_;
  std::vector<Cell> spare_cells_;
};

}  // namespace cuboid::formats
