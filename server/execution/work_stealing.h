#pragma once

#include <cstdint>
#include <vector>

#include "core/task/task.h"

// How a worker that has finished takes over from one that has not. These only decide.
namespace cuboid {

struct StealEstimate {
  BatchProgress straggler;
  double seconds = 0;  // that it has had so far
  WorkerId helper = 0;
  double helper_seconds_per_tile = 0;
  double link_bytes_per_second = 0;
};

// After how many tiles the straggler should stop, so that both end together. It is its present
// limit unless that would be clearly sooner, with the time for moving the inputs.
int64_t FairLimit(const TaskBatch& batch, const StealEstimate& steal);

// The tasks for these of the batch's tiles. Neither end lies inside a task that is not divisible.
std::vector<Task> TasksFor(const TaskBatch& batch, Range tiles);

}  // namespace cuboid
