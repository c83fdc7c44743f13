#pragma once

#include <vector>

#include "core/task/job_graph.h"
#include "core/task/tile_model.h"
#include "optimizer/plan/plan.h"

namespace cuboid {

// A worker's job graph for a stage, with what each job will cost and hold. It points into the
// tasks.
struct WorkerTrace {
  // Memory that is in use from the start of one group of jobs to the end of another.
  struct LiveRange {
    int32_t first = 0;
    int32_t last = 0;
    double bytes = 0;
    bool own = false;  // a block that lives on this worker anyway
  };

  JobGraph graph;
  std::vector<JobCost> costs;  // by job
  std::vector<LiveRange> live;
  double own_bytes = 0;            // of the distinct blocks of its own that it reads
  std::vector<BlockEntry> writes;  // without a version
  int64_t streamed_tiles = 0;      // the most of any task that has rounds
};

WorkerTrace TraceTasks(const Program& program, std::span<const Task> tasks, WorkerId worker,
                       const Slot& output);

}  // namespace cuboid
