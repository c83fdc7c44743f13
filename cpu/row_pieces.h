#pragma once

// The rows of a sparse submatrix, read in place across its slices.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/submatrix.h"
#include "cpu/walk.h"

namespace cuboid {

// The stored cells that one slice has of a row.
template <typename T>
struct RowPiece {
  std::span<const uint32_t> columns;  // in its block
  const T* values = nullptr;
  int64_t shift = 0;  // from those to the submatrix's
};

// A slice of a sparse block of type `T` that is not transposed.
template <typename T>
class SparseSlice {
 public:
  explicit SparseSlice(const BlockSlice& slice)
      : cells_(slice.block, slice.mapping.window), target_(slice.mapping.target()) {}

  Range listed() const { return cells_.listed(); }
  // The submatrix's row that the n-th listed one is.
  int64_t Row(int64_t n) const { return target_.rows.begin + cells_.Row(n); }

  RowPiece<T> ListedPiece(int64_t n) const {
    const Range cells = cells_.Cells(n);
    return {{cells_.view().columns + cells.begin, static_cast<size_t>(cells.size())},
            cells_.view().values + cells.begin,
            target_.cols.begin - cells_.window().cols.begin};
  }
  // Of a row of the submatrix that runs through it.
  RowPiece<T> PieceOf(int64_t row) const {
    const int64_t own = row - target_.rows.begin + cells_.window().rows.begin;
    const Range listed = cells_.view().Listed({own, own + 1});
    return listed.empty() ? RowPiece<T>() : ListedPiece(listed.begin);
  }

 private:
  SparseWindow<T> cells_;
  Region target_;
};

// Which slices each row of a submatrix runs through.
class RowIndex {
 public:
  explicit RowIndex(const Submatrix& submatrix) {
    std::vector<size_t> from_left(submatrix.slices.size());
    for (size_t n = 0; const BlockSlice& slice : submatrix.slices) {
      const Range rows = slice.mapping.target().rows;
      cuts_.insert(cuts_.end(), {rows.begin, rows.end});
      from_left[n] = n;
      ++n;
    }
    std::ranges::sort(cuts_);
    cuts_.erase(std::ranges::unique(cuts_).begin(), cuts_.end());
    std::ranges::sort(from_left, {}, [&](size_t n) { return submatrix.slices[n].mapping.col; });
    bands_.resize(cuts_.size() + 1);
    for (const size_t n : from_left) {
      const Range rows = submatrix.slices[n].mapping.target().rows;
      for (size_t band = BandOf(rows.begin); band < BandOf(rows.end); ++band)
        bands_[band].push_back(n);
    }
  }

  // Their positions among the submatrix's slices, from left to right.
  std::span<const size_t> SlicesOf(int64_t row) const { return bands_[BandOf(row)]; }
  // The same for each band of rows that run through the same slices, from the top.
  std::span<const std::vector<size_t>> bands() const { return bands_; }
  Range RowsOf(size_t band) const { return {cuts_[band - 1], cuts_[band]}; }

 private:
  // How many cuts are at or above the row. Rows come in any order, so it has no branch to predict.
  size_t BandOf(int64_t row) const {
    if (cuts_.empty()) return 0;
    size_t first = 0;
    for (size_t length = cuts_.size(); length > 1; length -= length / 2)
      first += cuts_[first + length / 2 - 1] <= row ? length / 2 : 0;
    return first + (cuts_[first] <= row ? 1 : 0);
  }

  std::vector<int64_t> cuts_;
  std::vector<std::vector<size_t>> bands_;  // the first and the last have no slice
};

template <typename T>
std::vector<SparseSlice<T>> SparseSlicesOf(const Submatrix& submatrix) {
  return {submatrix.slices.begin(), submatrix.slices.end()};
}

// Calls `visit(row, piece)` in row-major order, and for no row that no slice lists.
template <typename T>
void ForEachRowPiece(const Submatrix& submatrix, const auto& visit) {
  const std::vector<SparseSlice<T>> slices = SparseSlicesOf<T>(submatrix);
  std::vector<int64_t> next(slices.size());  // of each slice's listed rows
  std::ranges::transform(slices, next.begin(),
                         [](const auto& slice) { return slice.listed().begin; });
  const auto next_row = [&](size_t n) {
    return next[n] < slices[n].listed().end ? slices[n].Row(next[n]) : kMaxAxisLength;
  };
  const RowIndex index(submatrix);
  for (size_t band = 0; band < index.bands().size(); ++band) {
    const std::vector<size_t>& across = index.bands()[band];
    if (across.empty()) continue;
    for (auto [row, end] = index.RowsOf(band); row < end;) {
      int64_t following = end;
      for (const size_t n : across) {
        if (next_row(n) == row) visit(row, slices[n].ListedPiece(next[n]++));
        following = std::min(following, next_row(n));
      }
      row = following;
    }
  }
}

}  // namespace cuboid
