#include "formats/assemble/run_merge.h"

#include <algorithm>
#include <vector>

#include "formats/assemble/cell_order.h"
#include "formats/base/pipeline.h"

namespace cuboid::formats {
namespace {

// All runs together have about this many cells in memory, unless they are very many. A slice is no
// larger, and so is sorted within the cache.
constexpr int64_t kWindowCells = int64_t{1} << 16;
constexpr int64_t kFewestCellsPerRead = 128;

// The next few cells of a run.
class Window {
 public:
  Window(const CellFile& file, const Run& run, int64_t cells)
      : file_(&file), cursor_(run), read_cells_(cells) {}

  std::span<const Cell> cells() const { return std::span(cells_).subspan(taken_); }
  void Drop(size_t count) { taken_ += count; }

  // Keeps it half full, as far as the run goes. `spare` is working space.
  void Refill(std::vector<Cell>& spare) {
    if (cursor_.ended() || 2 * std::ssize(cells()) > read_cells_) return;
    cells_.erase(cells_.begin(), cells_.begin() + std::exchange(taken_, 0));
    file_->Read(cursor_.Take(read_cells_), spare);
    cells_.reserve(read_cells_ + read_cells_ / 2);
    cells_.insert(cells_.end(), spare.begin(), spare.end());
  }

 private:
  const CellFile* file_;
  RunCursor cursor_;
  int64_t read_cells_;
  std::vector<Cell> cells_;
  size_t taken_ = 0;
};

// Moves to `slice` all cells that come before any that is yet unread, run after run. The window
// that ends first sets the bound; in later runs, cells at the bound must wait for the rest of its.
void TakeSlice(std::span<Window> windows, std::vector<Cell>& slice) {
  const auto last_key = [](const Window& window) { return KeyOf(window.cells().back()); };
  const Window& first_to_end = *std::ranges::min_element(windows, {}, last_key);
  const CellKey bound = last_key(first_to_end);
  for (Window& window : windows) {
    const std::span<const Cell> cells = window.cells();
    const CellKey beyond = &window <= &first_to_end ? bound + 1 : bound;
    if (KeyOf(cells.front()) >= beyond) continue;
    const auto end = std::ranges::lower_bound(cells, beyond, {}, KeyOf);
    slice.insert(slice.end(), cells.begin(), end);
    window.Drop(end - cells.begin());
  }
}

}  // namespace

// A heap of runs would make one thread compare every cell many times over. Instead the runs are cut
// into slices that follow one another, and each thread sorts a slice by its digits.
void MergeRuns(const CellFile& file, std::span<const Run> runs, int threads,
               const std::function<void(std::span<const Cell>)>& consume) {
  struct Slice {
    std::vector<Cell> cells;
    RadixSorter sorter;
  };
  Pipeline<Slice> pipeline(
      threads, [](Slice& slice) { slice.sorter.Sort(slice.cells); },
      [&](Slice& slice) {
        consume(slice.cells);
        slice.cells.clear();
      });
  std::vector<Window> windows;
  for (const Run& run : runs) {
    windows.emplace_back(file, run, std::max(kWindowCells / std::ssize(runs), kFewestCellsPerRead));
  }
  for (std::vector<Cell> spare;;) {
    for (Window& window : windows) window.Refill(spare);
    std::erase_if(windows, [](const Window& window) { return window.cells().empty(); });
    if (windows.empty()) break;
    std::vector<Cell>& slice = pipeline.vacant().cells;
    TakeSlice(windows, slice);
    if (std::ssize(slice) >= kWindowCells / 2) pipeline.Start();
  }
  pipeline.Start();
  pipeline.Drain();
}

}  // namespace cuboid::formats
