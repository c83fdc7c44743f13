#pragma once

#include <span>

#include "optimizer/context/plan_context.h"
#include "optimizer/expr/node.h"
#include "optimizer/plan/plan.h"

namespace cuboid {

// Chooses how to multiply and where results go, and lowers the expressions to stages, each with a
// estimate. With the optimizer on, a stage takes in all that it can compute tile by tile: a chain
// of element-wise operators, the products under it and the reduction over it. With it off, every
// operator is a stage. Throws, with the numbers, if the workers have no room for it.
Plan MakePlan(std::span<const NodePtr> expressions, const PlanContext& context);

}  // namespace cuboid
