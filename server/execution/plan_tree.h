#pragma once

#include <span>
#include <string>

#include "optimizer/plan/plan.h"

namespace cuboid {

struct CostedPlan {
  const Plan& plan;
  const Cluster& cluster;
  std::span<const Cost> estimated;  // by stage
  std::span<const Cost> actual;     // likewise, or empty
  int64_t first_number = 1;         // of its first stage
};

// The plan as a tree for each result, with what a stage reads beneath it.
std::string DrawPlan(const CostedPlan& costed);

// "12.3 ms".
std::string FormatSeconds(double seconds);
// "12.3 ms, 0.5 GFLOP, 8 MB network, 64 MB memory".
std::string FormatCost(const Cost& cost);

}  // namespace cuboid
