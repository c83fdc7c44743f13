#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/check.h"
#include "core/data/matrix_source.h"

namespace cuboid {

// A sparse matrix that is small enough to hold.
class CellList final : public MatrixSource {
 public:
  // The cells may come in any order. Of those at one place, the last counts.
  CellList(Shape shape, std::vector<Cell> cells) : cells_(std::move(cells)) {
    const auto place = [](const Cell& cell) { return std::pair(cell.row, cell.col); };
    if (std::ranges::adjacent_find(cells_, std::greater_equal(), place) != cells_.end()) {
      std::ranges::reverse(cells_);
      std::ranges::stable_sort(cells_, {}, place);
      cells_.erase(std::ranges::unique(cells_, {}, place).begin(), cells_.end());
    }
    header_ = {.shape = shape, .kind = Kind::kSparse, .stored_cells = std::ssize(cells_)};
  }

  const MatrixHeader& header() const override { return header_; }
  void ReadRegion(const Region& /*region*/, std::span<double> /*values*/) override {
    CheckFailed("the matrix is dense");
  }
  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    consume(cells_);
  }

 private:
  std::vector<Cell> cells_;
  MatrixHeader header_;
};

}  // namespace cuboid
