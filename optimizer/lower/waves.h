#pragma once

#include "optimizer/plan/plan.h"

namespace cuboid {

// Lets stages that do not depend on each other run at once, as far as that takes little more memory
// than one after another. Sets their waves, their order and their last reads.
void ArrangeInWaves(Plan& plan, const Cluster& cluster);

}  // namespace cuboid
