#pragma once

#include "optimizer/lower/physical_product.h"
#include "optimizer/lower/plan_builder.h"

namespace cuboid {

// Gives a tiled product its schedule, by trying the candidates in the simulator. The stages that
// make its operands and could run anywhere are placed to suit that. `sibling` is a product whose
// stage it could join.
void ChooseSchedule(PhysicalProduct& physical, const PhysicalProduct* sibling, PlanBuilder& plan);

}  // namespace cuboid
