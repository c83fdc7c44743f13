#include "worker/job_runner.h"

#include <utility>

#include "core/data/block_packing.h"
#include "core/task/step_rules.h"
#include "cpu/assemble.h"
#include "cpu/scan.h"
#include "worker/sink_kernels.h"

namespace cuboid {
namespace {

constexpr int64_t kMostCellsStoredAlone = 1 << 20;

}  // namespace

JobRunner::JobRunner(const TaskBatch& batch, const JobGraph& graph, const ExecutionContext& context,
                     CancellationPoint cancellation)
    : batch_(batch),
      program_(batch.program),
      graph_(graph),
      context_(context),
      cancellation_(std::move(cancellation)),
      buffers_(graph.jobs.size()) {}

void JobRunner::Run(JobId job) {
  const auto run = [&](const auto& work) {
    return Do(work, *graph_.jobs[job].task, graph_.NeedsOf(job));
  };
  buffers_[job] = std::visit(run, graph_.jobs[job].work);
}

bool JobRunner::TryFetch(JobId job) {
  const auto& fetch = std::get<FetchJob>(graph_.jobs[job].work);
  if (fetch.remote) return false;
  const std::optional<Block> found = context_.find_in_memory(fetch.slice->block.id);
  if (found) buffers_[job] = *found;
  return found.has_value();
}

std::optional<Block> JobRunner::BlockIfAny(JobId job) const {
  return job != kNoJob ? std::optional(BlockOf(job)) : std::nullopt;
}

JobRunner::Operands JobRunner::OperandsOf(const Tile& tile, Needs needs) const {
  const size_t count = tile.inputs.size();
  Operands operands{std::vector<const LoadedInput*>(count), std::vector<const InputSize*>(count),
                    BlockIfAny(needs[count])};
  for (size_t n = 0; n < count; ++n) {
    if (needs[n] == kNoJob) continue;
    operands.inputs[n] = &std::get<LoadedInput>(buffers_[needs[n]]);
    operands.sizes[n] = &operands.inputs[n]->size;
  }
  return operands;
}

JobRunner::JobBuffer JobRunner::Do(const FetchJob& job, const Task& /*task*/, Needs /*needs*/) {
  return Block::FromBuffer(context_.fetch(job.slice->block));
}

JobRunner::JobBuffer JobRunner::Do(const GatherJob& job, const Task& /*task*/, Needs needs) {
  Submatrix blocks{job.input->shape, {}};
  blocks.slices.reserve(needs.size());
  for (size_t n = 0; n < needs.size(); ++n)
    blocks.slices.push_back({BlockOf(needs[n]), job.input->slices[n].mapping});
  return PrepareInput(program_, job.position, *job.input, std::move(blocks));
}

JobRunner::JobBuffer JobRunner::Do(const RoundJob& job, const Task& task, Needs needs) {
  const auto [inputs, sizes, sum] = OperandsOf(*job.tile, needs);
  flops_ += ModelRound(program_, job.tile->region, sizes, 0).flops;
  return RunProduct(program_, inputs, sum, std::ssize(task.rounds), context_.memory);
}

JobRunner::JobBuffer JobRunner::Do(const TileJob& job, const Task& task, Needs needs) {
  const Region& region = job.tile->region;
  const auto [inputs, sizes, sum] = OperandsOf(*job.tile, needs);
  flops_ += ModelTile(program_, region, sizes, 0).flops;
  Team team(context_.compute_threads, context_.memory, cancellation_);
  const Block tile = RunSteps(program_, region, inputs, sum, team);
  tile_type_ = tile.type();
  return RunSink(program_.sink, task, region, tile, inputs, context_.memory);
}

JobRunner::JobBuffer JobRunner::Do(const SumJob& /*job*/, const Task& /*task*/, Needs needs) {
  return Accumulate(BlockOf(needs[0]), BlockOf(needs[1]), context_.memory);
}

JobRunner::JobBuffer JobRunner::Do(const TotalsJob& /*job*/, const Task& /*task*/, Needs needs) {
  return LaneTotals(BlockOf(needs[0]), std::get<ScanSink>(program_.sink).lanes, context_.memory);
}

JobRunner::JobBuffer JobRunner::Do(const CombineJob& job, const Task& /*task*/, Needs needs) {
  return CombinePartials(program_.sink, job, BlockOf(needs[0]), BlockOf(needs[1]), context_.memory);
}

JobRunner::JobBuffer JobRunner::Do(const EmitJob& job, const Task& task, Needs needs) {
  const Block block = FinishResult(program_.sink, BlockOf(needs[0]), BlockIfAny(needs[1]),
                                   tile_type_, context_.memory);
  const Submatrix result{job.written.shape(),
                         {BlockSlice::At(block, job.cells.RelativeTo(job.written))}};
  Store(result, job.written, task);
  if (Mirrors(program_) && job.written.rows != job.written.cols)
    Store(result.Transposed(), job.written.Transposed(), task);
  return {};
}

void JobRunner::Store(const Submatrix& result, const Region& cells, const Task& task) {
  const Blocking blocking = batch_.output_blocking;
  const Region grid = blocking.Covering(cells);
  const Block& form = result.slices.front().block;
  const auto store = [&](int64_t n) {
    const int64_t i = grid.rows.begin + n / grid.cols.size();
    const int64_t j = grid.cols.begin + n % grid.cols.size();
    const Region window = blocking.Cells(i, j, {cells.rows.end, cells.cols.end});
    const Block block = Assemble(result.Window(window.RelativeTo(cells)), form.kind(), form.type(),
                                 context_.memory);
    if (block.cells() == 0) return;
    context_.keep({batch_.output, i, j, task.part},
                  Packs(program_) ? PackBlock(block, context_.memory) : block);
  };
  const int64_t blocks = grid.rows.size() * grid.cols.size();
  // A routine's result may be its stage's only tile, and gigabytes.
  if (form.cells() > kMostCellsStoredAlone) {
    Team(context_.compute_threads, context_.memory, cancellation_).ForEach(blocks, store);
  } else {
    for (int64_t n = 0; n < blocks; ++n) store(n);
  }
}

}  // namespace cuboid
