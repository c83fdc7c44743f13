#include "worker/task_output.h"

#include "core/base/overloaded.h"
#include "core/data/submatrix.h"
#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/bin.h"
#include "cpu/reduce.h"
#include "cpu/top.h"

namespace cuboid {

TaskOutput::TaskOutput(const TaskBatch& batch, const Task& task, MemoryPool& pool,
                       const BlockKeeper& keep)
    : batch_(batch),
      part_(task.part),
      tile_count_(std::ssize(task.tiles)),
      pool_(pool),
      keep_(keep) {
  for (const Tile& tile : task.tiles) ++groups_[GroupOf(tile.region)].tiles_left;
}

// Lanes stand as columns. All tiles of a projection, or of a binning, are one group.
Region TaskOutput::GroupOf(const Region& tile) const {
  const Overloaded group{
      [&](const ReduceSink& sink) {
        return Region{{0, sink.reduction.state_rows()}, sink.reduction.LanesOf(tile)};
      },
      [&](const ScanSink& sink) {
        return Region{{}, sink.lanes == ReduceAxis::kColumns ? tile.cols : tile.rows};
      },
      [&](const TopSink& sink) { return sink.BlockAround(tile); },
      [](const auto&) { return Region(); },
  };
  return std::visit(group, batch_.program.sink);
}

std::optional<Block> TaskOutput::Accept(const Region& region, const Block& tile,
                                        LoadedInputs inputs) const {
  using Accepted = std::optional<Block>;
  const Overloaded accept{
      [&](const EmitSink& sink) -> Accepted {
        Emit(region, tile);
        if (sink.mirror && region.rows != region.cols)
          Emit(region.Transposed(), tile, /*transposed=*/true);
        return std::nullopt;
      },
      [&](const ReduceSink& sink) -> Accepted {
        return ReduceTile(sink.reduction, tile, region, pool_);
      },
      [&](const ScanSink&) -> Accepted { return tile; },
      [&](const TransposeMultiplySink& sink) -> Accepted {
        return Multiply({inputs[sink.input]->submatrix.Transposed(), sink.kind, tile.type()},
                        {Submatrix::Of(tile), Kind::kDense, tile.type()}, pool_);
      },
      [&](const TopSink& sink) -> Accepted {
        std::optional<Block> excluded;
        if (sink.exclude_input != kNoInput) {
          excluded = Assemble(inputs[sink.exclude_input]->submatrix, Kind::kSparse,
                              ElementType::kFloat64, pool_);
        }
        return TopOfTile(tile, sink.ranking, excluded, pool_);
      },
      [&](const BinSink& sink) -> Accepted { return SumInBins(sink.bins, tile, region, pool_); },
  };
  return std::visit(accept, batch_.program.sink);
}

void TaskOutput::Fold(const Region& region, const Block& accepted) {
  const Region place = GroupOf(region);
  Group& group = groups_.at(place);
  const bool last = --group.tiles_left == 0;
  const auto update = [&](const Block& state, const Region& written) {
    group.state = state;
    if (last) Emit(written, state);
  };
  const Overloaded fold{
      [](const EmitSink&) {},
      [&](const ReduceSink& sink) {
        update(group.state
                   ? MergeStates(sink.reduction, Submatrix::Pile(*group.state, accepted), pool_)
                   : accepted,
               place);
      },
      [&](const ScanSink& sink) {
        group.carry.resize(place.cols.size());
        Emit(region, RunningSums(accepted, sink.lanes, group.carry, pool_));
      },
      [&](const TransposeMultiplySink&) {
        const ElementType type = accepted.type();
        const Block sum = group.state ? Accumulate(*group.state, accepted, pool_)
                                      : Convert(accepted, SumType(type, tile_count_), pool_);
        update(last ? Convert(sum, type, pool_) : sum, Region::Of(sum.shape()));
      },
      [&](const TopSink& sink) {
        Submatrix parts = group.state ? Submatrix::Of(*group.state) : Submatrix{place.shape(), {}};
        parts.slices.push_back({accepted,
                                {.window = Region::Of(accepted.shape()),
                                 .col = region.cols.begin - place.cols.begin}});
        update(TopOfParts(parts, sink.ranking, {0, place.cols.size()}, accepted.type(), pool_),
               place);
      },
      [&](const BinSink& sink) {
        const Block sums =
            group.state ? *group.state : Block::Zeros(sink.bins.shape(), accepted.type(), pool_);
        AddToWindow(sums, sink.bins.Covering(region), accepted);
        update(sums, Region::Of(sums.shape()));
      },
  };
  std::visit(fold, batch_.program.sink);
  if (last) groups_.erase(place);
}

void TaskOutput::Emit(const Region& region, const Block& tile, bool transposed) const {
  const Blocking blocking = batch_.output_blocking;
  const Region grid = blocking.Covering(region);
  const Submatrix whole = transposed ? Submatrix::Of(tile).Transposed() : Submatrix::Of(tile);
  for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
    for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j) {
      const Region cells = blocking.Cells(i, j, {region.rows.end, region.cols.end});
      const Block block =
          Assemble(whole.Window(cells.RelativeTo(region)), tile.kind(), tile.type(), pool_);
      if (block.cells() > 0) keep_({batch_.output, i, j, part_}, block);
    }
  }
}

}  // namespace cuboid
