#pragma once

#include <bit>
#include <cstdint>

#include "core/base/geometry.h"

// Tests for geometry that comes from a message or a file. No value makes them overflow.
namespace cuboid {

constexpr bool IsBetween(int64_t value, int64_t least, int64_t most) {
  return least <= value && value <= most;
}

constexpr bool IsPossible(Shape matrix) {
  return IsBetween(matrix.rows, 0, kMaxAxisLength) && IsBetween(matrix.cols, 0, kMaxAxisLength);
}

constexpr bool IsPossible(Blocking blocking) {
  const auto possible = [](int64_t side) {
    return IsBetween(side, 1, kMaxBlockSide) && std::has_single_bit(static_cast<uint64_t>(side));
  };
  return possible(blocking.rows) && possible(blocking.cols);
}

// Whether the region has cells, and a matrix of this shape has them all.
constexpr bool LiesIn(const Region& region, Shape shape) {
  return !region.empty() && region.rows.begin >= 0 && region.cols.begin >= 0 &&
         region.rows.end <= shape.rows && region.cols.end <= shape.cols;
}

constexpr bool IsIndex(int64_t index, int64_t count) { return Range{0, count}.Contains(index); }

}  // namespace cuboid
