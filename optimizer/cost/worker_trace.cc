#include "optimizer/cost/worker_trace.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/summation.h"
#include "core/task/product_model.h"
#include "core/task/sink_rules.h"
#include "core/task/step_rules.h"

namespace cuboid {
namespace {

constexpr double kWorkPerShortJob = 1e5;
constexpr int32_t kNoRange = -1;

class Tracer {
 public:
  Tracer(const Program& program, WorkerId worker, const Slot& output, WorkerTrace& trace)
      : program_(program),
        worker_(worker),
        output_(output),
        trace_(trace),
        graph_(trace.graph),
        buffers_(graph_.jobs.size()) {}

  void Run() {
    for (auto job = static_cast<JobId>(graph_.jobs.size()); job-- > 0;) NoteUses(job);
    trace_.costs.reserve(graph_.jobs.size());
    for (const Job& job : graph_.jobs) {
      job_ = static_cast<JobId>(trace_.costs.size());
      needs_ = graph_.NeedsOf(job_);
      trace_.costs.push_back(
          std::visit([this](const auto& work) { return Price(work); }, job.work));
    }
    std::ranges::sort(own_blocks_);
    own_blocks_.erase(std::ranges::unique(own_blocks_).begin(), own_blocks_.end());
    for (const auto& [id, bytes] : own_blocks_) trace_.own_bytes += static_cast<double>(bytes);
  }

 private:
  struct BufferFacts {
    int32_t last_group = 0;
    int32_t readers = 0;
    int32_t range = kNoRange;
    InputSize input;      // of a gather
    int32_t packers = 0;  // how many of its readers have begun
  };

  const Job& job() const { return graph_.jobs[job_]; }
  const BlockEstimate& ResultOf(JobId job) const { return trace_.costs[job].result; }

  // An input refers to its blocks, so they last as long as it does.
  void NoteUses(JobId job) {
    const bool gathers = std::holds_alternative<GatherJob>(graph_.jobs[job].work);
    const int32_t until = gathers ? buffers_[job].last_group : graph_.jobs[job].group;
    for (const JobId need : graph_.NeedsOf(job)) {
      if (need == kNoJob) continue;
      buffers_[need].last_group = std::max(buffers_[need].last_group, until);
      ++buffers_[need].readers;
    }
  }

  // The current job's buffer takes this much, in the place of another's if it `replaces` one.
  void Hold(double bytes, JobId replaces = kNoJob, bool own = false) {
    BufferFacts& buffer = buffers_[job_];
    if (replaces == kNoJob) {
      buffer.range = static_cast<int32_t>(trace_.live.size());
      trace_.live.push_back({.first = job().group, .own = own});
    } else {
      buffer.range = buffers_[replaces].range;
    }
    WorkerTrace::LiveRange& range = trace_.live[buffer.range];
    range.last = buffer.last_group;
    range.bytes = std::max(range.bytes, bytes);
  }

  JobCost Price(const FetchJob& fetch) {
    const SliceRef& slice = *fetch.slice;
    // A kernel may widen a packed block. Then both are held, but plain values only once.
    const int64_t packed = std::min(slice.packed_bytes, slice.bytes / 4);
    Hold(static_cast<double>(slice.bytes + packed), kNoJob, /*own=*/!fetch.remote);
    if (!fetch.remote) own_blocks_.emplace_back(slice.block.id, slice.stored_bytes());
    return {};
  }

  JobCost Price(const GatherJob& gather) {
    buffers_[job_].input = InputSize::Of(*gather.input);
    return {};
  }

  JobCost Price(const RoundJob& round) {
    const JobId sum = needs_[round.tile->inputs.size()];
    const JobCost cost = PriceWith(ModelRound, *round.tile);
    BlockEstimate held = cost.result;
    held.type = SumType(held.type, std::ssize(job().task->rounds));
    Hold(held.bytes(), sum);
    return cost;
  }

  JobCost Price(const TileJob& tile) {
    JobCost cost = PriceWith(ModelTile, *tile.tile);
    // Threads that have no routine of their own help with the others.
    if (IsFactorization(program_))
      cost.work /= std::max(1.0, job().task->threads / Real(std::ssize(graph_.groups)));
    if (ModeOf(program_.sink) != SinkMode::kStore) Hold(cost.result.bytes());
    return cost;
  }

  JobCost Price(const SumJob& /*sum*/) { return Combine(ResultOf(needs_[0]).shape); }
  JobCost Price(const CombineJob& both) { return Combine(both.result.shape()); }

  JobCost Price(const TotalsJob& /*totals*/) {
    const BlockEstimate& tile = ResultOf(needs_[0]);
    const bool by_rows = std::get<ScanSink>(program_.sink).lanes == ReduceAxis::kRows;
    TileModel model{.cost = {kWorkPerShortJob + 2 * tile.cells * kWorkPerInstruction}};
    model.cost.result = model.Write({1, by_rows ? tile.shape.rows : tile.shape.cols}, Kind::kDense,
                                    ElementType::kFloat64);
    Hold(model.cost.result.bytes());
    return model.cost;
  }

  JobCost Price(const EmitJob& emit) {
    const BlockEstimate& result = ResultOf(needs_[0]);
    TileModel model{.cost = {kWorkPerShortJob}};
    if (ModeOf(program_.sink) == SinkMode::kScan)
      model.Write(result.shape, result.kind, result.type, 0, 2 * kWorkPerInstruction);
    const auto copy = [&] {
      model.cost.work += result.bytes() * kWorkPerByte +
                         (result.kind == Kind::kSparse ? result.cells * kWorkPerSparseCell : 0);
    };
    if (Write(emit.written, result.cells) > 1 || emit.cells != emit.written) copy();
    if (Mirrors(program_) && emit.written.rows != emit.written.cols) {
      Write(emit.written.Transposed(), result.cells);
      copy();
    }
    return model.cost;
  }

  JobCost PriceWith(decltype(ModelTile) model, const Tile& tile) {
    const size_t count = tile.inputs.size();
    sizes_.assign(count, nullptr);
    for (size_t n = 0; n < count; ++n) {
      if (needs_[n] != kNoJob) sizes_[n] = &buffers_[needs_[n]].input;
    }
    const JobId sum = needs_[count];
    JobCost cost = model(program_, tile.region, sizes_, sum != kNoJob ? ResultOf(sum).cells : 0);
    for (int32_t n = 0; n < std::ssize(sizes_); ++n) {
      if (needs_[n] != kNoJob) cost.work += ShareOfPacking(buffers_[needs_[n]], n);
    }
    return cost;
  }

  // The readers that begin together pack an input together.
  double ShareOfPacking(BufferFacts& input, int32_t position) {
    const int32_t sharers = std::min(input.readers, job().task->threads);
    if (input.packers == sharers) return 0;
    const auto [bytes, scratch_bytes] = PackingOf(program_, sizes_, position);
    if (input.packers++ == 0 && bytes > 0) {
      trace_.live.push_back({job().group, input.last_group, bytes});
      trace_.live.push_back({job().group, job().group, scratch_bytes});
    }
    return (bytes + scratch_bytes) * kWorkPerByte / sharers;
  }

  JobCost Combine(Shape shape) {
    const BlockEstimate& first = ResultOf(needs_[0]);
    const BlockEstimate& second = ResultOf(needs_[1]);
    const double most = static_cast<double>(shape.rows) * first.most_cells_per_row;
    TileModel model{.cost = {kWorkPerShortJob + second.bytes() * kWorkPerByte}};
    if (first.kind == Kind::kSparse) {
      model.cost.result =
          model.Write(shape, first.kind, first.type, std::min(first.cells + second.cells, most));
    } else {  // only the second's cells change
      model.Write(second.shape, first.kind, first.type);
      model.cost.result = {shape, first.kind, first.type, shape.area()};
    }
    model.cost.result.most_cells_per_row = first.most_cells_per_row;
    Hold(model.cost.result.bytes(), needs_[0]);
    return model.cost;
  }

  // Gives the number of blocks. `cells` matters only if the output is sparse.
  double Write(const Region& region, double cells) {
    const MatrixType& type = output_.type;
    const Region grid = output_.blocking.Covering(region);
    for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
      for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j) {
        const Shape shape = output_.blocking.Cells(i, j, type.shape).shape();
        const double stored = type.kind == Kind::kDense
                                  ? shape.area()
                                  : std::ceil(cells * shape.area() / region.shape().area());
        if (stored == 0) continue;
        trace_.writes.push_back({{{0, i, j, job().task->part}, {worker_}},
                                 std::llround(stored),
                                 std::llround(BlockBytes(shape, type.kind, type.element, stored))});
      }
    }
    return grid.shape().area();
  }

  const Program& program_;
  const WorkerId worker_;
  const Slot& output_;
  WorkerTrace& trace_;
  const JobGraph& graph_;
  std::vector<BufferFacts> buffers_;  // by job
  std::vector<std::pair<ObjectId, int64_t>> own_blocks_;

  // Of the job that is being priced.
  JobId job_ = 0;
  std::span<const JobId> needs_;
  std::vector<const InputSize*> sizes_;
};

}  // namespace

WorkerTrace TraceTasks(const Program& program, std::span<const Task> tasks, WorkerId worker,
                       const Slot& output) {
  WorkerTrace trace{BuildJobGraph(program, tasks, worker)};
  Tracer(program, worker, output, trace).Run();
  for (const Task& task : tasks) {
    if (!task.rounds.empty())
      trace.streamed_tiles = std::max(trace.streamed_tiles, std::ssize(task.tiles));
  }
  return trace;
}

}  // namespace cuboid
