#include "core/data/matrix.h"

#include <algorithm>
#include <tuple>

#include "core/data/block_packing.h"
#include "core/data/delta.h"

namespace cuboid {
namespace {

using SortKey = std::tuple<int64_t, int64_t, int64_t>;

SortKey KeyOf(const BlockEntry& block) {
  return {block.object.id.row, block.object.id.col, block.object.id.part};
}

}  // namespace

std::vector<const BlockEntry*> Matrix::BlocksIn(const Region& cells) const {
  const Region grid = blocking.Covering(cells);
  const auto first_from = [&](int64_t row) {
    return std::ranges::lower_bound(blocks, SortKey{row, grid.cols.begin, 0}, {}, KeyOf);
  };
  std::vector<const BlockEntry*> found;
  auto block = first_from(grid.rows.begin);
  while (block != blocks.end() && block->object.id.row < grid.rows.end) {
    const ObjectId& id = block->object.id;
    if (grid.cols.Contains(id.col)) {
      found.push_back(&*block++);
    } else {
      block = first_from(id.col < grid.cols.begin ? id.row : id.row + 1);
    }
  }
  return found;
}

double Matrix::cells() const {
  if (type.kind == Kind::kDense) return type.shape.area();
  if (delta) return delta->cells;
  int64_t total = 0;
  for (const BlockEntry& block : blocks) total += block.cells;
  return static_cast<double>(total);
}

int64_t Matrix::bytes() const {
  int64_t total = 0;
  for (const BlockEntry& block : blocks) total += block.bytes;
  return total;
}

int64_t Matrix::plain_bytes() const {
  int64_t total = 0;
  for (const BlockEntry& block : blocks) total += PlainBytesOf(block);
  return total;
}

int64_t Matrix::PlainBytesOf(const BlockEntry& block) const {
  if (type.kind == Kind::kDense || !LooksPacked(block.bytes, block.cells, type.element))
    return block.bytes;
  return Block::SparseBytes(CellsOf(block).shape(), type.element, block.cells, block.cells);
}

void SortBlocks(std::span<BlockEntry> blocks) { std::ranges::sort(blocks, {}, KeyOf); }

}  // namespace cuboid
