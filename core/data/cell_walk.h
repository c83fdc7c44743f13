#pragma once

#include <algorithm>
#include <vector>

#include "core/data/matrix_source.h"

namespace cuboid {

// Calls `visit(cell)` for every cell of a dense matrix, or the stored ones of a sparse matrix, in
// row-major order.
void WalkCells(MatrixSource& matrix, const auto& visit) {
  if (matrix.header().kind == Kind::kSparse) {
    matrix.ScanCells([&](std::span<const Cell> batch) {
      for (const Cell& cell : batch) visit(cell);
    });
    return;
  }
  constexpr int64_t kBandCells = 1 << 16;
  constexpr int64_t kWidestBand = 1 << 22;
  const Shape shape = matrix.header().shape;
  if (shape.empty()) return;
  const Blocking band{CeilDiv(kBandCells, shape.cols), kWidestBand};
  const Region grid = band.Covering(Region::Of(shape));
  std::vector<double> values;
  for (int64_t i = 0; i < grid.rows.end; ++i) {
    for (int64_t j = 0; j < grid.cols.end; ++j) {
      const auto [rows, cols] = band.Cells(i, j, shape);
      values.resize(rows.size() * cols.size());
      matrix.ReadRegion({rows, cols}, values);
      auto value = values.begin();
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (int64_t col = cols.begin; col < cols.end; ++col) visit(Cell{row, col, *value++});
      }
    }
  }
}

}  // namespace cuboid
