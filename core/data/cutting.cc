#include "core/data/cutting.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/data/sparse_builder.h"

namespace cuboid {
namespace {

template <typename T>
void CutDense(MatrixSource& source, Blocking blocking, MemoryPool& pool, const BlockSink& put) {
  const Shape shape = source.header().shape;
  const Region grid = blocking.Covering(Region::Of(shape));
  std::vector<double> values;
  for (int64_t i = 0; i < grid.rows.end; ++i) {
    for (int64_t j = 0; j < grid.cols.end; ++j) {
      const Region cells = blocking.Cells(i, j, shape);
      const Block block = Block::Dense(cells.shape(), kElementTypeOf<T>, pool);
      values.resize(block.cells());
      source.ReadRegion(cells, values);
      std::ranges::copy(values, block.mutable_dense<T>().data);
      put(i, j, block);
    }
  }
}

template <typename T>
void CutSparse(MatrixSource& source, Blocking blocking, MemoryPool& pool, const BlockSink& put) {
  const Shape shape = source.header().shape;
  int64_t i = 0;
  std::map<int64_t, SparseBuilder<T>> open_blocks;  // of block row i
  const auto close_row = [&] {
    for (auto& [j, builder] : open_blocks) put(i, j, std::move(builder).Finish());
    open_blocks.clear();
  };
  Region cells;  // of the block that took the last cell
  SparseBuilder<T>* builder = nullptr;
  source.ScanCells([&](std::span<const Cell> batch) {
    for (const auto& [row, col, value] : batch) {
      if (!cells.rows.Contains(row)) {
        close_row();
        i = row / blocking.rows;
        cells.cols = {};
      }
      if (!cells.cols.Contains(col)) {
        const int64_t j = col / blocking.cols;
        cells = blocking.Cells(i, j, shape);
        builder = &open_blocks.try_emplace(j, cells.shape(), pool).first->second;
      }
      builder->Add(row - cells.rows.begin, col - cells.cols.begin, static_cast<T>(value));
    }
  });
  close_row();
}

}  // namespace

void CutIntoBlocks(MatrixSource& source, Blocking blocking, MemoryPool& pool,
                   const BlockSink& put) {
  const bool sparse = source.header().kind == Kind::kSparse;
  WithElement(source.header().type, [&]<typename T>() {
    (sparse ? CutSparse<T> : CutDense<T>)(source, blocking, pool, put);
  });
}

}  // namespace cuboid
