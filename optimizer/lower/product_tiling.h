#pragma once

#include "optimizer/lower/physical_product.h"

namespace cuboid {

// Chooses the blocks, tiles and voxels of a product: all but its schedule. `sibling` is one whose
// stage it could join.
PhysicalProduct ChooseTiling(const NodePtr& product, View left_view, View right_view,
                             const PhysicalProduct* sibling, bool is_stored, Slots slots,
                             const PlanContext& context);

}  // namespace cuboid
