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
  std::map<int64_t, int64_t> cells_above;           // in the row of blocks before
  const auto close_row = [&] {
    cells_above.clear();
    for (auto& [j, builder] : open_blocks) {
      const Block block = std::move(builder).Finish();
      cells_above[j] = block.cells();
      put(i, j, block);
    }
    open_blocks.clear();
  };
  const auto builder_of = [&](int64_t j, Shape block_shape) -> SparseBuilder<T>& {
    const auto [open, fresh] = open_blocks.try_emplace(j, block_shape, pool);
    // It will have about as many, and growing would copy them twice over.
    if (fresh && cells_above.contains(j)) open->second.Reserve(cells_above.at(j) * 9 / 8);
    return open->second;
  };
  source.ScanCells([&](std::span<const Cell> batch) {
    while (!batch.empty()) {
      const int64_t row = batch.front().row;
      if (row / blocking.rows != i) close_row();
      i = row / blocking.rows;
      const int64_t j = batch.front().col / blocking.cols;
      const Region cells = blocking.Cells(i, j, shape);
      const auto end = std::ranges::find_if(
          batch, [&](const Cell& cell) { return cell.row != row || cell.col >= cells.cols.end; });
      const std::span<const Cell> run(batch.begin(), end);
      SparseBuilder<T>& builder = builder_of(j, cells.shape());
      builder.AddRun(row - cells.rows.begin, std::ssize(run), [&](uint32_t* columns, T* values) {
        for (size_t n = 0; n < run.size(); ++n) {
          columns[n] = static_cast<uint32_t>(run[n].col - cells.cols.begin);
          values[n] = static_cast<T>(run[n].value);
        }
        return std::ssize(run);
      });
      batch = batch.subspan(run.size());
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
