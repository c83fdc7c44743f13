#include "formats/cell_file.h"

#include <algorithm>
#include <array>
#include <limits>

namespace cuboid::formats {
namespace {

struct NarrowCell {
  uint32_t row;
  uint32_t col;
  double value;
};
static_assert(Extent{.wide = false}.OffsetOf(1) == sizeof(NarrowCell));
static_assert(Extent{.wide = true}.OffsetOf(1) == sizeof(Cell));

// Narrow cells are converted in pieces that stay in the cache.
constexpr size_t kPieceCells = 4096;

bool NeedWidth(std::span<const Cell> cells) {
  int64_t bits = 0;
  for (const Cell& cell : cells) bits |= cell.row | cell.col;
  return bits > std::numeric_limits<uint32_t>::max();
}

}  // namespace

void Run::Append(const Extent& extent) {
  if (extent.cells == 0) return;
  cells_ += extent.cells;
  Extent* last = extents_.empty() ? nullptr : &extents_.back();
  if (last && last->wide == extent.wide && last->OffsetOf(last->cells) == extent.offset_bytes) {
    last->cells += extent.cells;
  } else {
    extents_.push_back(extent);
  }
}

Extent CellFile::Append(std::span<const Cell> cells) {
  Extent extent{.cells = std::ssize(cells), .wide = NeedWidth(cells)};
  extent.offset_bytes = size_bytes_.fetch_add(extent.OffsetOf(extent.cells));
  Overwrite(extent, cells);
  return extent;
}

void CellFile::Overwrite(const Extent& extent, std::span<const Cell> cells) {
  if (extent.wide) {
    scratch_.WriteAt(extent.offset_bytes, std::as_bytes(cells));
    return;
  }
  std::array<NarrowCell, kPieceCells> narrow;
  for (size_t done = 0; done < cells.size(); done += kPieceCells) {
    const std::span piece(narrow.data(), std::min(kPieceCells, cells.size() - done));
    for (const Cell* cell = &cells[done]; NarrowCell& packed : piece) {
      packed = {static_cast<uint32_t>(cell->row), static_cast<uint32_t>(cell->col), cell->value};
      ++cell;
    }
    scratch_.WriteAt(extent.OffsetOf(done), std::as_bytes(piece));
  }
}

void CellFile::Read(const Extent& extent, std::vector<Cell>& cells) const {
  cells.resize(extent.cells);
  if (extent.wide) {
    scratch_.ReadAllAt(extent.offset_bytes, std::as_writable_bytes(std::span(cells)));
    return;
  }
  std::array<NarrowCell, kPieceCells> narrow;
  for (size_t done = 0; done < cells.size(); done += kPieceCells) {
    const std::span piece(narrow.data(), std::min(kPieceCells, cells.size() - done));
    scratch_.ReadAllAt(extent.OffsetOf(done), std::as_writable_bytes(piece));
    for (Cell* cell = &cells[done]; const auto& [row, col, value] : piece) {
      *cell++ = {row, col, value};
    }
  }
}

Extent RunCursor::Take(int64_t most_cells) {
  const Extent& whole = rest_.front();
  const Extent part{whole.OffsetOf(taken_), std::min(most_cells, whole.cells - taken_), whole.wide};
  taken_ += part.cells;
  if (taken_ == whole.cells) {
    rest_ = rest_.subspan(1);
    taken_ = 0;
  }
  return part;
}

}  // namespace cuboid::formats
