#include "formats/assemble/cell_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace cuboid::formats {

Frame Frame::Around(std::span<const Cell> cells) {
  if (cells.empty()) return {};
  int64_t top = cells.front().row;
  int64_t bottom = top;
  uint64_t cols = 0;
  for (const Cell& cell : cells) {
    top = std::min(top, cell.row);
    bottom = std::max(bottom, cell.row);
    cols |= cell.col;
  }
  const int col_bits = std::bit_width(cols);
  return {top, col_bits, col_bits + std::bit_width(static_cast<uint64_t>(bottom - top))};
}

bool AreStrictlyAscending(std::span<const Cell> cells) {
  const auto not_before = [](const Cell& a, const Cell& b) { return KeyOf(a) >= KeyOf(b); };
  return std::ranges::adjacent_find(cells, not_before) == cells.end();
}

// What moves in each pass is not the cell but a word a third its size, which holds the cell's place
// above its index. A place that is too long for that takes several rounds, from its lowest bits.
void RadixSorter::Sort(std::vector<Cell>& cells) {
  constexpr size_t kLookAhead = 24;
  if (std::ranges::is_sorted(cells, {}, [](const Cell& cell) { return KeyOf(cell); })) return;
  const Frame frame = Frame::Around(cells);
  const int index_bits = std::bit_width(cells.size() - 1);
  const uint64_t index_mask = (uint64_t{1} << index_bits) - 1;
  words_.resize(cells.size());
  spare_words_.resize(cells.size());
  spare_cells_.resize(cells.size());
  for (int done = 0; done < frame.bits; done += 64 - index_bits) {
    for (size_t n = 0; n < cells.size(); ++n) {
      const uint64_t row = cells[n].row - frame.top;
      const uint64_t col = cells[n].col;
      const uint64_t place =
          done == 0 ? row << frame.col_bits | col
                    : static_cast<uint64_t>((CellKey{row} << frame.col_bits | col) >> done);
      words_[n] = place << index_bits | n;
    }
    SortWords(index_bits, std::min(frame.bits - done, 64 - index_bits));
    for (size_t n = 0; n < cells.size(); ++n) {
      if (n + kLookAhead < cells.size())
        __builtin_prefetch(&cells[words_[n + kLookAhead] & index_mask]);
      spare_cells_[n] = cells[words_[n] & index_mask];
    }
    cells.swap(spare_cells_);
  }
}

// From the lowest digit, and so stable.
void RadixSorter::SortWords(int low_bit, int bits) {
  constexpr int kMostDigitBits = 12;
  const int64_t digit_bits = CeilDiv(bits, CeilDiv(bits, kMostDigitBits));
  const uint64_t mask = (uint64_t{1} << digit_bits) - 1;
  std::array<uint32_t, size_t{1} << kMostDigitBits> all_starts;
  const std::span starts(all_starts.data(), mask + 1);
  for (int64_t shift = low_bit; shift < low_bit + bits; shift += digit_bits) {
    std::ranges::fill(starts, 0);
    for (const uint64_t word : words_) ++starts[word >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
    uint64_t* const sorted = spare_words_.data();
    for (const uint64_t word : words_) sorted[starts[word >> shift & mask]++] = word;
    words_.swap(spare_words_);
  }
}

}  // namespace cuboid::formats
