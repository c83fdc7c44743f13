#pragma once

#include "core/base/cancellation.h"
#include "core/base/thread_pool.h"
#include "core/task/task.h"
#include "worker/task_inputs.h"
#include "worker/task_output.h"
#include "worker/tile_quota.h"

namespace cuboid {

struct ExecutionContext {
  WorkerId worker;
  ThreadPool& threads;
  MemoryPool& memory;
  ObjectFetcher fetch;
  BlockKeeper keep;
  CancellationPoint cancellation;
};

// Runs a batch as far as `quota` allows, and adds its arithmetic, tiles and time to `report`. The
// calling thread fetches inputs up to `batch.tiles_ahead` tiles ahead of the compute threads, which
// therefore never wait for the network or the disk. Whether it returns or throws, none of its work
// is still running.
void ExecuteBatch(const TaskBatch& batch, const ExecutionContext& context, TileQuota& quota,
                  BatchReport& report);

}  // namespace cuboid
