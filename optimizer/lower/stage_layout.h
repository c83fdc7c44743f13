#pragma once

#include "optimizer/plan/plan.h"

// The tiles and the home of a stage without a product, chosen so that its inputs can stay where
// they are.
namespace cuboid {

void LayOutDense(Stage& stage, Slots slots, const PlanContext& context);
// `cells` are those of its fullest step.
void LayOutSparse(Stage& stage, double cells, Slots slots, const PlanContext& context);

// Whether it could run anywhere at the same cost, so that its reader may choose.
bool CanRunAnywhere(const Stage& stage);

}  // namespace cuboid
