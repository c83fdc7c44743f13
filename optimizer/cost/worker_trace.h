#pragma once

#include <vector>

#include "optimizer/cost/tile_cost.h"
#include "optimizer/plan/plan.h"

namespace cuboid {

// What a worker will do for its tasks of a stage, in the order in which it starts on it.
struct WorkerTrace {
  // One tile, or one round of one.
  struct Visit {
    TileCost effort;
    double own_bytes = 0;  // that it looks up, and that may have been spilled

    int64_t after = -1;  // the visit whose result it needs
  };
  // Of a block that it does not hold.
  struct Fetch {
    int64_t visit = 0;
    ObjectRef block;
    double bytes = 0;
  };
  // Memory that is in use from the start of one visit to the end of another.
  struct Hold {
    int64_t first = 0;
    int64_t last = 0;
    double bytes = 0;
    bool own = false;  // a block that lives on this worker anyway
  };

  std::vector<Visit> visits;
  std::vector<Hold> holds;
  std::vector<Fetch> fetches;
  double own_bytes = 0;            // of the distinct blocks of its own that it reads
  std::vector<BlockEntry> writes;  // without a version
  int64_t streamed_tiles = 0;      // the most of any task that has rounds
};

WorkerTrace TraceTasks(const Stage& stage, std::span<const Task> tasks, WorkerId worker,
                       const Slot& output);

}  // namespace cuboid
