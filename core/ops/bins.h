#pragma once

#include <cstdint>

#include "core/base/geometry.h"

namespace cuboid {

// An axis, cut into nearly equal bins. There are no more of them than positions.
struct BinnedAxis {
  int64_t length = 0;
  int64_t bins = 0;

  constexpr int64_t BinOf(int64_t position) const {
    return static_cast<int64_t>(__int128_t{position} * bins / length);
  }
  constexpr Range PositionsIn(int64_t bin) const { return {StartOf(bin), StartOf(bin + 1)}; }
  constexpr Range BinsOf(Range positions) const {
    return {BinOf(positions.begin), BinOf(positions.end - 1) + 1};
  }
  bool operator==(const BinnedAxis&) const = default;

 private:
  constexpr int64_t StartOf(int64_t bin) const {
    return static_cast<int64_t>((__int128_t{bin} * length + bins - 1) / bins);
  }
};

// A coarse grid over a matrix.
struct Bins {
  BinnedAxis rows, cols;

  static constexpr Bins Over(Shape matrix, Shape grid) {
    return {{matrix.rows, grid.rows}, {matrix.cols, grid.cols}};
  }
  constexpr Shape shape() const { return {rows.bins, cols.bins}; }
  // The bins that some cells, at least one, touch.
  constexpr Region Covering(const Region& cells) const {
    return {rows.BinsOf(cells.rows), cols.BinsOf(cells.cols)};
  }
  bool operator==(const Bins&) const = default;
};

}  // namespace cuboid
