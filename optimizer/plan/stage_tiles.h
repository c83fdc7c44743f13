#pragma once

#include <vector>

#include "optimizer/plan/plan.h"

namespace cuboid {

// The tiles that a stage must compute within `cells`, in row-major order. A stage that only
// multiplies gets those where both operands have blocks in the range `inner`.
// Throws if there are more than a coordinator should keep track of.
std::vector<Region> TilesOf(const Stage& stage, const Region& cells, Range inner, Slots slots);

}  // namespace cuboid
