#pragma once

#include <map>
#include <vector>

#include "core/task/relay.h"
#include "optimizer/plan/stage_tasks.h"

namespace cuboid {

using Relays = std::map<WorkerId, std::vector<Relay>>;

// Takes each block of a product's operands from its holder to its panel's home, and then along the
// pattern's hops, as far as any task needs it. A worker that already has the block, as its holder
// or as an earlier node, is not sent it again. None, unless the stage's schedule has a pattern.
Relays RouteBlocks(const Stage& stage, const Assignment& tasks, Slots slots,
                   const Cluster& cluster);

}  // namespace cuboid
