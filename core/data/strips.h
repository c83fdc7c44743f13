#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory_resource>
#include <numeric>
#include <type_traits>
#include <vector>

#include "core/data/block.h"
#include "core/data/stored_array.h"

namespace cuboid {

// Some whole rows of a sparse block, as plain arrays.
template <typename T>
struct Strip {
  SparseView<T> view;      // with the block's row ids and columns
  Range listed;            // which of the view's rows they are
  int64_t first_cell = 0;  // which of the block's cells the view's arrays start with
  int64_t cells_end = 0;   // how far those go, which may be beyond the rows

  Range cells() const { return {view.offsets[listed.begin], view.offsets[listed.end]}; }
};

// What a kernel reads of a block, besides its rows. The rest is left null, and costs nothing.
enum class Reading : uint8_t { kRowsOnly, kColumns, kValues, kCells };

// The one way to read a packed block without widening all of it: a strip at a time, so small that
// it stays in the first-level cache. A plain block is read in place, as one strip.
template <typename T>
class StripReader {
 public:
  // The block must outlive it.
  explicit StripReader(const Block& block, Reading reading = Reading::kCells)
      : StripReader(block, block.stored_indices(), reading) {}

  // Which of the block's listed rows lie in `rows`.
  Range Listed(Range rows) const {
    const StoredArray<uint32_t>& ids = row_ids_.array();
    if (lists_all_) return rows;
    if (ids.plain != nullptr) return SparseView<T>{ids.size, ids.plain}.Listed(rows);
    return {ids.packed.Rank(rows.begin), ids.packed.Rank(rows.end)};
  }
  Range all() const { return {0, offsets_.array().size - 1}; }
  // The block's cells in these listed rows.
  Range CellsOf(Range listed) {
    const int64_t begin = offsets_.Read({listed.begin, listed.begin + 1})[0];
    return {begin, offsets_.Read({listed.end, listed.end + 1})[0]};
  }

  // These listed rows as one strip, however long. It is good until the next call.
  Strip<T> Read(Range listed) {
    if (in_place_) {
      const SparseView<T> view{all().end, lists_all_ ? nullptr : row_ids_.array().plain,
                               offsets_.array().plain, columns_.array().plain,
                               values_.array().plain};
      return {view, listed, 0, columns_.array().size};
    }
    const std::span offsets = offsets_.Read({listed.begin, listed.end + 1});
    const uint32_t first = offsets.front();
    const Range cells{first, std::min(offsets.back() + kCellsAhead, columns_.array().size)};
    if (rows_.size() < 2 * offsets.size()) rows_.resize(4 * offsets.size());
    uint32_t* const own_offsets = rows_.data();
    std::ranges::transform(offsets, own_offsets, [=](uint32_t offset) { return offset - first; });
    uint32_t* const all_ids = own_offsets + offsets.size();
    if (lists_all_)
      std::iota(all_ids, all_ids + listed.size(), static_cast<uint32_t>(listed.begin));
    const SparseView<T> view{listed.size(), lists_all_ ? all_ids : row_ids_.Read(listed).data(),
                             own_offsets, reads_columns_ ? columns_.Read(cells).data() : nullptr,
                             reads_values_ ? values_.Read(cells).data() : nullptr};
    return {view, {0, listed.size()}, first, cells.size()};
  }

  // Takes the first strip off the listed rows that are `left`, which are not empty.
  Strip<T> Take(Range& left) {
    const Range listed{left.begin, in_place_ ? left.end : EndOfStrip(left)};
    left.begin = listed.end;
    return Read(listed);
  }

  // Calls `visit(strip)` for these listed rows, from the top.
  void ForEach(Range listed, const auto& visit) {
    while (!listed.empty()) visit(Take(listed));
  }

 private:
  static constexpr int64_t kFrame = PackedArray::kFrameSize;
  // Kernels look this far beyond a row, for what to prefetch.
  static constexpr int64_t kCellsAhead = 48;

  StripReader(const Block& block, const StoredIndices& indices, Reading reading)
      : columns_(indices.columns, block.pool()),
        offsets_(indices.offsets, block.pool()),
        row_ids_(indices.row_ids, block.pool()),
        values_(block.stored_values<T>(), block.pool()),
        lists_all_(all().end == block.shape().rows),
        reads_columns_(reading == Reading::kColumns || reading == Reading::kCells),
        reads_values_(reading == Reading::kValues || reading == Reading::kCells),
        in_place_(indices.offsets.plain != nullptr &&
                  (values_.array().plain != nullptr || !reads_values_)),
        rows_(&block.pool()) {}

  // As many rows as need one more frame of cells, and at least one.
  int64_t EndOfStrip(Range left) {
    const std::span offsets = offsets_.Read(
        {left.begin, std::min(left.end, (left.begin + 1) / kFrame * kFrame + kFrame - 1) + 1});
    const int64_t end = (offsets.front() / kFrame + 2) * kFrame - kCellsAhead;
    const int64_t rows = std::ranges::upper_bound(offsets, end) - offsets.begin() - 1;
    return left.begin + std::max<int64_t>(rows, 1);
  }

  ArrayReader<uint32_t> columns_, offsets_, row_ids_;
  ArrayReader<T> values_;
  bool lists_all_, reads_columns_, reads_values_, in_place_;
  std::pmr::vector<uint32_t> rows_;  // a strip's offsets and row ids
};

// Calls `visit(strip)` for all rows of a sparse block, whose type is `T`.
template <typename T>
void ForEachStrip(const Block& block, Reading reading, const auto& visit) {
  StripReader<T> reader(block, reading);
  reader.ForEach(reader.all(), visit);
}

}  // namespace cuboid
