#include "formats/cell_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace cuboid::formats {
namespace {

// A radix sort, from the lowest digit and so stable, over the bits in which the positions differ.
template <int64_t Cell::* kAxis>
void SortBy(std::vector<Cell>& cells, std::vector<Cell>& spare) {
  constexpr int kMaxDigitBits = 10;
  if (std::ranges::is_sorted(cells, {}, kAxis)) return;
  uint64_t differing = 0;
  for (const Cell& cell : cells) differing |= cell.*kAxis ^ cells.front().*kAxis;
  const int bits = std::bit_width(differing);
  const int64_t digit_bits = CeilDiv(bits, CeilDiv(bits, kMaxDigitBits));
  const int64_t mask = (int64_t{1} << digit_bits) - 1;
  spare.resize(cells.size());
  for (int64_t shift = 0; shift < bits; shift += digit_bits) {
    const auto digit = [=](const Cell& cell) { return cell.*kAxis >> shift & mask; };
    std::array<size_t, size_t{1} << kMaxDigitBits> starts{};
    for (const Cell& cell : cells) ++starts[digit(cell)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
    for (const Cell& cell : cells) spare[starts[digit(cell)]++] = cell;
    cells.swap(spare);
  }
}

}  // namespace

bool AreStrictlyAscending(std::span<const Cell> cells) {
  const auto not_before = [](const Cell& a, const Cell& b) { return KeyOf(a) >= KeyOf(b); };
  return std::ranges::adjacent_find(cells, not_before) == cells.end();
}

void SortCells(std::vector<Cell>& cells, std::vector<Cell>& spare) {
  if (std::ranges::is_sorted(cells, {}, [](const Cell& cell) { return KeyOf(cell); })) return;
  SortBy<&Cell::col>(cells, spare);
  SortBy<&Cell::row>(cells, spare);
}

}  // namespace cuboid::formats
