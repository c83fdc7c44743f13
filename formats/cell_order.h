#pragma once

#include <span>
#include <vector>

#include "core/matrix_source.h"

namespace cuboid::formats {

// A cell's place in row-major order.
using CellKey = unsigned __int128;

constexpr CellKey KeyOf(const Cell& cell) {
  return CellKey{static_cast<uint64_t>(cell.row)} << 64 | static_cast<uint64_t>(cell.col);
}

bool AreStrictlyAscending(std::span<const Cell> cells);

// Puts `cells` in row-major order; those of one position keep theirs. `spare` is working space.
void SortCells(std::vector<Cell>& cells, std::vector<Cell>& spare);

}  // namespace cuboid::formats
