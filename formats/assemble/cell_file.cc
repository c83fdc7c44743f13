#include "formats/assemble/cell_file.h"

#include <algorithm>
#include <array>
#include <type_traits>

namespace cuboid::formats {
namespace {

// Cells are converted in pieces that stay in the cache.
constexpr size_t kPieceCells = 8192;

template <typename Place, typename Value>
struct [[gnu::packed]] PackedCell {
  Place place;
  Value value;
};

// Calls `body<Place, Value>()` with the types that the extent's cells are made of.
template <typename Body>
void WithPacking(const Extent& extent, const Body& body) {
  const auto with_place = [&]<typename Place>(Place) {
    extent.floats ? body.template operator()<Place, float>()
                  : body.template operator()<Place, double>();
  };
  if (extent.frame.bits <= 32) return with_place(uint32_t());
  if (extent.frame.bits <= 64) return with_place(uint64_t());
  with_place(CellKey());
}

// In which a place is computed, so that no shift is as long as its operand.
template <typename Place>
using Wide = std::common_type_t<Place, uint64_t>;

Extent ExtentFor(std::span<const Cell> cells) {
  const auto is_float = [](const Cell& cell) {
    return static_cast<float>(cell.value) == cell.value;
  };
  return {0, std::ssize(cells), Frame::Around(cells), std::ranges::all_of(cells, is_float)};
}

}  // namespace

void Run::Append(const Extent& extent) {
  if (extent.cells == 0) return;
  cells_ += extent.cells;
  extents_.push_back(extent);
}

Extent CellFile::Append(std::span<const Cell> cells) { return Replace({}, cells); }

Extent CellFile::Replace(const Extent& old, std::span<const Cell> cells) {
  Extent extent = ExtentFor(cells);
  const int64_t bytes = extent.OffsetOf(extent.cells);
  const bool fits = old.offset_bytes + bytes <= old.OffsetOf(old.cells);
  extent.offset_bytes = fits ? old.offset_bytes : size_bytes_.fetch_add(bytes);
  const Frame frame = extent.frame;
  WithPacking(extent, [&]<typename Place, typename Value>() {
    std::array<PackedCell<Place, Value>, kPieceCells> packed;
    for (size_t done = 0; done < cells.size(); done += kPieceCells) {
      const std::span piece(packed.data(), std::min(kPieceCells, cells.size() - done));
      for (const Cell* cell = &cells[done]; auto& out : piece) {
        out.place = static_cast<Wide<Place>>(cell->row - frame.top) << frame.col_bits | cell->col;
        out.value = static_cast<Value>(cell->value);
        ++cell;
      }
      scratch_.WriteAt(extent.OffsetOf(done), std::as_bytes(piece));
    }
  });
  return extent;
}

void CellFile::Read(const Extent& extent, std::vector<Cell>& cells) const {
  cells.resize(extent.cells);
  const Frame frame = extent.frame;
  const uint64_t col_mask = (uint64_t{1} << frame.col_bits) - 1;
  WithPacking(extent, [&]<typename Place, typename Value>() {
    std::array<PackedCell<Place, Value>, kPieceCells> packed;
    for (size_t done = 0; done < cells.size(); done += kPieceCells) {
      const std::span piece(packed.data(), std::min(kPieceCells, cells.size() - done));
      scratch_.ReadAllAt(extent.OffsetOf(done), std::as_writable_bytes(piece));
      for (Cell* cell = &cells[done]; const auto& in : piece) {
        const Wide<Place> place = in.place;
        *cell++ = {frame.top + static_cast<int64_t>(place >> frame.col_bits),
                   static_cast<int64_t>(place & col_mask), in.value};
      }
    }
  });
}

Extent RunCursor::Take(int64_t most_cells) {
  const Extent& whole = rest_.front();
  const Extent part{whole.OffsetOf(taken_), std::min(most_cells, whole.cells - taken_), whole.frame,
                    whole.floats};
  taken_ += part.cells;
  if (taken_ == whole.cells) {
    rest_ = rest_.subspan(1);
    taken_ = 0;
  }
  return part;
}

}  // namespace cuboid::formats
