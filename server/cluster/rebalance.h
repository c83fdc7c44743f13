#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "optimizer/context/plan_context.h"
#include "server/cluster/block_locations.h"

// Where stored copies belong. These only decide.
namespace cuboid {

struct Sites {
  Holders targets;             // that take new copies, ascending
  Holders up;                  // draining ones too
  std::set<WorkerId> awaited;  // down, but soon back perhaps
};

// For an object that is stored on `present`, and should be on `count` workers. Copies stay where
// they are, unless it is to have a new `home`. Those out of reach are given up only for new ones.
Holders Destinations(const Holders& present, std::optional<WorkerId> home, int64_t count,
                     const Sites& sites);

// A home for each block, if that would spread the matrix over more of the context's workers.
std::optional<std::vector<WorkerId>> WiderSpread(const Matrix& matrix, const PlanContext& context);

// Where the matrix would go if it were new.
std::vector<WorkerId> HomesFor(const Matrix& matrix, const PlanContext& context);

}  // namespace cuboid
