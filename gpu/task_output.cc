#include "gpu/task_output.h"

#include <utility>

#include "core/data/sparse_builder.h"
#include "gpu/arithmetic.h"

namespace cuboid::gpu {
namespace {

// A block's header fills one unit of alignment.
constexpr int64_t kHeaderBytes = MemoryPool::kAlignment;

// Whether the matrix can enter the cache as it is: it is a block, and all of its memory.
bool StandsAlone(const Dense& matrix) {
  const DeviceMatrix& view = matrix.view;
  return !matrix.memory->cached && !view.column_major && view.stride == view.cols &&
         matrix.memory->bytes() == RoundUp(view.cells() * SizeOf(view.type), kDeviceAlignment) &&
         matrix.memory->data() == view.data;
}

Block ToBlock(const Submatrix& cells, MemoryPool& pool) {
  const auto& [tile, mapping] = cells.slices.front();
  if (mapping == WindowMap{Region::Of(tile.shape())}) return tile;
  const HostCsr rows = HostCsr::Of(cells, tile.type(), pool);
  return WithElement(tile.type(), [&]<typename T>() {
    SparseBuilder<T> block(cells.shape, pool);
    block.Reserve(rows.cells());
    for (int64_t row = 0; row < cells.shape.rows; ++row) {
      for (uint32_t n = rows.offsets[row]; n < rows.offsets[row + 1]; ++n) {
        block.Add(row, rows.columns[n], reinterpret_cast<const T*>(rows.values.data())[n]);
      }
    }
    return std::move(block).Finish();
  });
}

}  // namespace

TaskOutput::~TaskOutput() {
  for (const BatchReport::Written& block : written_) card_.cache().Erase(block.id);
}

void TaskOutput::Accept(const Region& region, const Dense& tile) {
  const auto* sink = std::get_if<ReduceSink>(&batch_.program.sink);
  if (sink == nullptr) {
    Emit(region, tile);
    return;
  }
  const Range lanes = sink->reduction.LanesOf(region);
  if (!states_.contains(lanes)) states_[lanes] = EmptyState(card_, sink->reduction, lanes.size());
  ReduceTile(card_, sink->reduction, states_[lanes], tile, region);
}

void TaskOutput::Accept(const Region& region, const Block& sparse_tile) {
  Emit(region, Submatrix::Of(sparse_tile));
}

std::vector<BatchReport::Written> TaskOutput::Finish() {
  for (const auto& [lanes, state] : states_) Emit({{0, state.view.rows}, lanes}, state);
  card_.Drain();
  return std::exchange(written_, {});
}

template <typename Matrix>
void TaskOutput::Emit(const Region& region, const Matrix& tile) {
  const auto cut = [this](const Region& place, const Matrix& whole) {
    const Blocking blocking = batch_.output_blocking;
    const Region grid = blocking.Covering(place);
    for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
      for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j) {
        const Region cells = blocking.Cells(i, j, {place.rows.end, place.cols.end});
        Store({batch_.output, i, j, part_}, whole.Window(cells.RelativeTo(place)));
      }
    }
  };
  cut(region, tile);
  if (Mirrors(batch_.program) && region.rows != region.cols) {
    cut(region.Transposed(), tile.Transposed());
  }
}

void TaskOutput::Store(const ObjectId& id, const Dense& cells) {
  const DeviceMatrix& view = cells.view;
  written_.push_back({id, view.cells(), kHeaderBytes + view.cells() * SizeOf(view.type)});
  if (resident_) {
    card_.cache().InsertResult(id, StandsAlone(cells) ? cells : Compact(card_, cells, view.type));
  } else {
    keep_(id, card_.Download(view.column_major ? Compact(card_, cells, view.type) : cells));
  }
}

void TaskOutput::Store(const ObjectId& id, const Submatrix& cells) {
  const Block block = ToBlock(cells, card_.host_memory());
  if (block.cells() == 0) return;
  keep_(id, block);
  written_.push_back({id, block.cells(), std::ssize(block.buffer())});
}

}  // namespace cuboid::gpu
