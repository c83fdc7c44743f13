#pragma once

#include <algorithm>
#include <cstdint>

#include "core/data/block.h"

namespace cuboid {

// Calls `put(cell of out, cell of in)` for all cells, in an order that suits the cache.
template <typename From, typename T>
void Transfer(DenseView<const From> in, bool transposed, DenseView<T> out, const auto& put) {
  if (!transposed) {
    for (int64_t i = 0; i < in.rows; ++i) {
      for (int64_t j = 0; j < in.cols; ++j) put(out.Row(i)[j], in.Row(i)[j]);
    }
    return;
  }
  // Strides are often powers of two, so that all rows compete for one cache set. Taking only eight
  // rows of `in` at a time stays within a set's ways; the tiles keep both sides' pages in the TLB.
  constexpr int64_t kTile = 64;
  constexpr int64_t kBand = 8;
  for (int64_t left = 0; left < in.cols; left += kTile) {
    const int64_t right = std::min(left + kTile, in.cols);
    int64_t top = 0;
    for (; top + kBand <= in.rows; top += kBand) {
      for (int64_t j = left; j < right; ++j) {
        for (int64_t i = top; i < top + kBand; ++i) put(out.Row(j)[i], in.Row(i)[j]);
      }
    }
    for (int64_t i = top; i < in.rows; ++i) {
      for (int64_t j = left; j < right; ++j) put(out.Row(j)[i], in.Row(i)[j]);
    }
  }
}

}  // namespace cuboid
