#pragma once

#include <optional>
#include <span>

#include "core/data/block.h"
#include "cpu/walk.h"

namespace cuboid {

// Tells which cells of one row of a tile a ranking passes over.
class Exclusions {
 public:
  // `excluded` is sparse and float64, and has the tile's shape or is broadcast to it.
  Exclusions(const std::optional<Block>& excluded, int64_t row) {
    if (!excluded) return;
    if (excluded->shape().rows == 1) row = 0;
    const SparseView<double> view = excluded->sparse<double>();
    const Range cells = CellsOfRow(view, row);
    cols_ = {view.columns + cells.begin, view.columns + cells.end};
    whole_row_ = excluded->shape().cols == 1 && !cols_.empty();
  }

  // Asked from left to right.
  bool Has(int64_t col) {
    while (!cols_.empty() && cols_.front() < col) cols_ = cols_.subspan(1);
    return whole_row_ || (!cols_.empty() && cols_.front() == col);
  }

 private:
  std::span<const uint32_t> cols_;
  bool whole_row_ = false;
};

}  // namespace cuboid
