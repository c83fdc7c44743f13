#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "core/task/job_graph.h"
#include "worker/execution_context.h"
#include "worker/tile_program.h"

namespace cuboid {

// Does the jobs of a graph, and holds their buffers. Different jobs may run at once, each after
// those that it needs.
class JobRunner {
 public:
  // The references must outlive it. Long kernels call `cancellation`.
  JobRunner(const TaskBatch& batch, const JobGraph& graph, const ExecutionContext& context,
            CancellationPoint cancellation);

  void Run(JobId job);
  // Does a fetch only if its block is in this worker's memory.
  bool TryFetch(JobId job);
  void Release(JobId job) { buffers_[job] = {}; }

  double flops() const { return flops_; }

 private:
  using JobBuffer = std::variant<std::monostate, Block, LoadedInput>;
  using Needs = std::span<const JobId>;

  // What a round or a tile works on.
  struct Operands {
    std::vector<const LoadedInput*> inputs;
    std::vector<const InputSize*> sizes;
    std::optional<Block> sum;
  };

  JobBuffer Do(const FetchJob& job, const Task& task, Needs needs);
  JobBuffer Do(const GatherJob& job, const Task& task, Needs needs);
  JobBuffer Do(const RoundJob& job, const Task& task, Needs needs);
  JobBuffer Do(const TileJob& job, const Task& task, Needs needs);
  JobBuffer Do(const SumJob& job, const Task& task, Needs needs);
  JobBuffer Do(const TotalsJob& job, const Task& task, Needs needs);
  JobBuffer Do(const CombineJob& job, const Task& task, Needs needs);
  JobBuffer Do(const EmitJob& job, const Task& task, Needs needs);

  const Block& BlockOf(JobId job) const { return std::get<Block>(buffers_[job]); }
  std::optional<Block> BlockIfAny(JobId job) const;
  Operands OperandsOf(const Tile& tile, Needs needs) const;
  void Store(const Submatrix& result, const Region& cells, const Task& task);

  const TaskBatch& batch_;
  const Program& program_;
  const JobGraph& graph_;
  const ExecutionContext& context_;
  const CancellationPoint cancellation_;
  std::vector<JobBuffer> buffers_;
  std::atomic<double> flops_ = 0;
  std::atomic<ElementType> tile_type_ = ElementType::kFloat64;
};

}  // namespace cuboid
