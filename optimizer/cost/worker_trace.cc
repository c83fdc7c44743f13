#include "optimizer/cost/worker_trace.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/data/summation.h"

namespace cuboid {
namespace {

using Hold = WorkerTrace::Hold;

// Follows one task through the executor.
class Tracer {
 public:
  Tracer(const Stage& stage, const Task& task, WorkerId worker, const Slot& output,
         WorkerTrace& trace)
      : stage_(stage),
        task_(task),
        worker_(worker),
        output_(output),
        trace_(trace),
        inputs_(task.inputs.size()) {}

  void Run() {
    std::vector<Sum> sums(task_.tiles.size());
    for (const std::vector<Tile>& round : task_.rounds) {
      for (size_t n = 0; n < round.size(); ++n) VisitRound(round[n], sums[n]);
    }
    for (size_t n = 0; n < task_.tiles.size(); ++n) VisitTile(task_.tiles[n], sums[n]);
    for (const auto& [region, state] : states_) {
      trace_.holds.push_back(state.hold);
      Write(region, state.cells);
    }
    HoldInputs();
  }

 private:
  // An input, from its first visit to its last.
  struct Use {
    InputSize size;
    Hold packed;
  };
  struct Sum {
    int64_t first = -1;
    int64_t last = -1;
    double cells = 0;
  };

  struct State {
    Hold hold;
    double cells = 0;  // if it is sparse
  };

  int64_t now() const { return std::ssize(trace_.visits) - 1; }

  // Starts a visit.
  std::vector<const InputSize*> AxisHistogram(const Tile& tile) {
    trace_.visits.emplace_back();
    std::vector<const InputSize*> sizes(tile.inputs.size());
    for (size_t n = 0; n < sizes.size(); ++n) {
      if (tile.inputs[n] == kNoInput) continue;
      std::optional<Use>& use = inputs_[tile.inputs[n]];
      if (!use) {
        use = {InputSize::Of(task_.inputs[tile.inputs[n]]), {.first = now()}};
        by_first_use_.push_back(tile.inputs[n]);
      }
      use->packed.last = now();
      sizes[n] = &use->size;
    }
    for (int32_t n = 0; n < std::ssize(sizes); ++n) {
      if (sizes[n] == nullptr) continue;
      Hold& packed = inputs_[tile.inputs[n]]->packed;
      packed.bytes = std::max(packed.bytes, PackedBytes(stage_.program, sizes, n));
    }
    return sizes;
  }

  void VisitRound(const Tile& tile, Sum& sum) {
    const std::vector<const InputSize*> sizes = AxisHistogram(tile);
    TileCost& effort = trace_.visits.back().effort = EffortOfRound(stage_, sizes);
    sum = {sum.first < 0 ? now() : sum.first, now(),
           std::min(sum.cells + effort.cells, tile.region.shape().area())};
    if (stage_.products.front().node->sparse()) {
      const double bytes =
          BlockBytes(tile.region.shape(), Kind::kSparse, output_.type.element, sum.cells);
      effort.work += 4 * bytes * kWorkPerByte;  // the two are merged into a new block
      effort.scratch_bytes += 4 * bytes;
    }
  }

  void VisitTile(const Tile& tile, const Sum& sum) {
    const std::vector<const InputSize*> sizes = AxisHistogram(tile);
    WorkerTrace::Visit& visit = trace_.visits.back();
    visit.effort = EffortOfTile(stage_, tile.region, sizes, sum.cells);
    visit.after = sum.last;
    if (sum.first >= 0) {
      const MatrixType& type = stage_.products.front().node->type;
      const ElementType element = SumType(type.element, std::ssize(task_.rounds));
      trace_.holds.push_back(
          {sum.first, now(), BlockBytes(tile.region.shape(), type.kind, element, sum.cells)});
    }

    const Sink& sink = stage_.program.sink;
    const auto fold_into = [&](const Region& written) -> State& {
      State& state = states_.try_emplace(written, Hold{.first = now(), .bytes = visit.effort.bytes})
                         .first->second;
      state.hold.last = now();
      return state;
    };
    if (const auto* reduce = std::get_if<ReduceSink>(&sink)) {
      fold_into({{0, output_.type.shape.rows}, reduce->reduction.LanesOf(tile.region)});
    } else if (const auto* top = std::get_if<TopSink>(&sink)) {
      const Region block = top->BlockAround(tile.region);
      State& state = fold_into(block);
      state.cells = std::min(state.cells + visit.effort.cells,
                             Shape{block.rows.size(), top->ranking.count}.area());
      state.hold.bytes =
          2 * kSparseScratchFactor *
          BlockBytes(block.shape(), Kind::kSparse, output_.type.element, state.cells);
    } else if (std::holds_alternative<TransposeMultiplySink>(sink)) {
      fold_into(Region::Of(output_.type.shape));
    } else if (const auto* bin = std::get_if<BinSink>(&sink)) {
      const Shape shape = bin->bins.shape();
      fold_into(Region::Of(shape)).hold.bytes =
          BlockBytes(shape, Kind::kDense, ElementType::kFloat64, 0);
    } else {
      Write(tile.region, visit.effort.cells);
      const auto* emit = std::get_if<EmitSink>(&sink);
      if (emit == nullptr) return;
      visit.effort.bytes = 0;  // nothing waits to be folded
      if (emit->mirror && tile.region.rows != tile.region.cols)
        Write(tile.region.Transposed(), visit.effort.cells);
    }
  }

  // `cells` matters only if the output is sparse.
  void Write(const Region& region, double cells) {
    const MatrixType& type = output_.type;
    const Region grid = output_.blocking.Covering(region);
    for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
      for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j) {
        const Shape shape = output_.blocking.Cells(i, j, type.shape).shape();
        const double stored = type.kind == Kind::kDense
                                  ? shape.area()
                                  : std::ceil(cells * shape.area() / region.shape().area());
        if (stored == 0) continue;
        trace_.writes.push_back({{{0, i, j, task_.part}, {worker_}},
                                 std::llround(stored),
                                 std::llround(BlockBytes(shape, type.kind, type.element, stored))});
      }
    }
  }

  // Another worker's block is fetched once and kept. One's own is looked up for each input.
  void HoldInputs() {
    std::map<ObjectId, size_t> latest_holds;
    for (const int32_t input : by_first_use_) {
      Hold use = inputs_[input]->packed;
      if (task_.holds_inputs) use.last = now();
      trace_.holds.push_back(use);
      if (use.bytes > 0 && stage_.products.front().node->sparse()) {
        trace_.holds.push_back(
            {use.first, use.first, SortingBytes(inputs_[input]->size, use.bytes)});
      }
      WorkerTrace::Visit& visit = trace_.visits[use.first];
      visit.effort.work += use.bytes * kWorkPerByte;
      for (const SliceRef& slice : task_.inputs[input].slices) {
        const bool own = slice.block.holder == worker_;
        const auto [latest, fresh] = latest_holds.try_emplace(slice.block.id);
        if (!fresh && (!own || use.first <= trace_.holds[latest->second].last + 1)) {
          int64_t& last = trace_.holds[latest->second].last;
          last = std::max(last, use.last);
          continue;
        }
        const auto bytes = static_cast<double>(slice.bytes);
        latest->second = trace_.holds.size();
        trace_.holds.push_back({use.first, use.last, bytes, own});
        if (own) {
          visit.own_bytes += bytes;
        } else {
          trace_.fetches.push_back({use.first, slice.block, bytes});
        }
      }
    }
  }

  const Stage& stage_;
  const Task& task_;
  WorkerId worker_;
  const Slot& output_;
  WorkerTrace& trace_;
  std::vector<std::optional<Use>> inputs_;
  std::vector<int32_t> by_first_use_;
  std::map<Region, State> states_;  // that the sink folds into, by where they are written
};

}  // namespace

WorkerTrace TraceTasks(const Stage& stage, std::span<const Task> tasks, WorkerId worker,
                       const Slot& output) {
  WorkerTrace trace;
  std::set<ObjectId> own_blocks;
  for (const Task& task : tasks) {
    Tracer(stage, task, worker, output, trace).Run();
    if (!task.rounds.empty())
      trace.streamed_tiles = std::max(trace.streamed_tiles, std::ssize(task.tiles));
    for (const SubmatrixRef& input : task.inputs) {
      for (const SliceRef& slice : input.slices) {
        if (slice.block.holder != worker || !own_blocks.insert(slice.block.id).second) continue;
        trace.own_bytes += static_cast<double>(slice.bytes);
      }
    }
  }
  return trace;
}

}  // namespace cuboid
