#pragma once

#include <vector>

#include "optimizer/plan/plan.h"
#include "optimizer/plan/stage_routes.h"

// The cost model. It traces a stage's tasks through the executor, for their memory and their
// traffic, and replays them for their time.
namespace cuboid {

StageEstimate Simulate(const Stage& stage, const Assignment& tasks, const Relays& relays,
                       Slots slots, const Cluster& cluster);

// Cuts the stage into tasks over the blocks that its inputs are estimate to have. Sets its
// estimate, and the blocks of its own slot.
void EstimateStage(Stage& stage, std::span<Slot> slots, const Cluster& cluster);

// How much of a worker's memory working sets may take together.
double UsableBytes(const Cluster::Member& worker);
// Whether the stage's is within that on every worker.
bool Fits(const StageEstimate& estimate, const Cluster& cluster);

}  // namespace cuboid
