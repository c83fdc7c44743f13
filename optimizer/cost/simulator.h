#pragma once

#include <vector>

#include "optimizer/plan/plan.h"
#include "optimizer/plan/task_cache.h"

// The cost model. It prices the job graph that each worker will run, for its memory and its
// traffic, and plays the graphs against each other for their time.
namespace cuboid {

// Cuts the stage into tasks over the blocks that its inputs have, or are expected to have.
StageTasks PrepareStage(const Stage& stage, Slots slots, const Cluster& cluster);
// Likewise, and sets the stage's estimate and the blocks of its own slot.
StageTasks EstimateStage(Stage& stage, std::span<Slot> slots, const Cluster& cluster);

// How much of a worker's memory working sets may take together.
double UsableBytes(const Cluster::Member& worker);
// Whether the stage's is within that on every worker.
bool Fits(const StageEstimate& estimate, const Cluster& cluster);

}  // namespace cuboid
