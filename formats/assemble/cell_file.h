#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/matrix_source.h"
#include "formats/assemble/cell_order.h"
#include "formats/io/file.h"

namespace cuboid::formats {

// Cells that lie side by side in a `CellFile`, each in as few bytes as suit them all: 4, 8 or 16
// for its place in the frame, and 4 or 8 for its value. Sorted ratings take 8 in all.
struct Extent {
  int64_t offset_bytes = 0;
  int64_t cells = 0;
  Frame frame;
  bool floats = false;  // whether every value is exactly a float

  constexpr int64_t OffsetOf(int64_t cell) const {
    return offset_bytes + cell * ((frame.bits <= 32   ? 4
                                   : frame.bits <= 64 ? 8
                                                      : 16) +
                                  (floats ? 4 : 8));
  }
};

// A sequence of cells in row-major order.
class Run {
 public:
  void Append(const Extent& extent);

  std::span<const Extent> extents() const { return extents_; }
  int64_t cells() const { return cells_; }

 private:
  std::vector<Extent> extents_;
  int64_t cells_ = 0;
};

// Cells in a scratch file. Any number of threads may call it at once.
class CellFile {
 public:
  explicit CellFile(const DataFile& file) : scratch_(file, File::Mode::kScratch) {}

  Extent Append(std::span<const Cell> cells);
  // The same, but in the place of `old` if they fit there.
  Extent Replace(const Extent& old, std::span<const Cell> cells);
  // Makes `cells` those of `extent`.
  void Read(const Extent& extent, std::vector<Cell>& cells) const;

 private:
  File scratch_;
  std::atomic<int64_t> size_bytes_ = 0;
};

// Walks a run, which must outlive it, from front to back.
class RunCursor {
 public:
  explicit RunCursor(const Run& run) : rest_(run.extents()) {}

  bool ended() const { return rest_.empty(); }
  // Where the next cells lie: at least one, and no more than `most_cells`.
  Extent Take(int64_t most_cells);

 private:
  std::span<const Extent> rest_;
  int64_t taken_ = 0;  // of the first of them
};

}  // namespace cuboid::formats
