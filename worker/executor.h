#pragma once

#include "core/task/task.h"
#include "worker/execution_context.h"
#include "worker/tile_quota.h"

namespace cuboid {

// Runs a batch's job graph as far as `quota` allows, and adds its arithmetic, jobs, tiles and time
// to `report`. Compute threads never wait for an input. Whether it returns or
// throws, none of its work is still running.
void ExecuteBatch(const TaskBatch& batch, const ExecutionContext& context, TileQuota& quota,
                  BatchReport& report);

}  // namespace cuboid
