#pragma once

#include <algorithm>
#include <vector>

#include "core/base/geometry.h"

namespace cuboid {

// Where the cells of `tile` lie, in their order, if a matrix of `old_width` columns is laid out row
// by row in `width` columns: the end of a row, whole rows, and the start of one. The tile is whole
// rows, or part of one.
inline std::vector<Region> WindowsReshapedTo(const Region& tile, int64_t width, int64_t old_width) {
  CellCount next = CellCount{tile.rows.begin} * width + tile.cols.begin;
  const CellCount end = next + tile.shape().cells();
  std::vector<Region> windows;
  while (next < end) {
    const auto row = static_cast<int64_t>(next / old_width);
    const auto col = static_cast<int64_t>(next % old_width);
    const auto cols = static_cast<int64_t>(std::min<CellCount>(old_width - col, end - next));
    const auto rows = cols == old_width ? static_cast<int64_t>((end - next) / old_width) : 1;
    windows.push_back({{row, row + rows}, {col, col + cols}});
    next += windows.back().shape().cells();
  }
  return windows;
}

}  // namespace cuboid
