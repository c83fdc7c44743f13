#pragma once

#include <cstddef>
#include <vector>

#include "optimizer/plan/task_cache.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

struct StageOutcome {
  Cost cost;
  std::vector<std::byte> only_block;  // of the output, if a report brought it along
};

// Runs each worker's tasks as a batch like `common`, and lists what they wrote in `output`. If that
// batch is `stealable`, a worker that finishes early takes over tiles from the others. If one
// fails, all are stopped. The membership is told how fast each was.
StageOutcome Dispatch(const TaskBatch& common, StageTasks stage, const Attempt& attempt,
                      Matrix& output);

}  // namespace cuboid
