#pragma once

#include <map>
#include <vector>

#include "optimizer/plan/plan.h"

// What a plan needs of the workers' memory and disks. Each `Require` refuses, with the numbers and
// before any work, what cannot fit.
namespace cuboid {

// To store the node, unless its size is only an upper bound.
void RequireRoomFor(const Node& node, const PlanContext& context);
// To hold all the dense results that it needs at the same time.
void RequireRoomFor(const Plan& plan, const PlanContext& context);
// To run its tiles, if only one at a time.
void RequireMemoryFor(const Stage& stage, const PlanContext& context);

// What is in a worker's memory before a plan starts.
struct Occupancy {
  int64_t used_bytes = 0;
  std::map<VersionId, int64_t> resident_bytes;
};

// The memory of the fullest worker during each stage, with all else that it holds.
std::vector<double> PeakMemoryByStage(const Plan& plan, const std::map<WorkerId, Occupancy>& before,
                                      const Cluster& cluster);

}  // namespace cuboid
