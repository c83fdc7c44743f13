#pragma once

#include "core/data/triplet_schema.h"
#include "optimizer/expr/node.h"

namespace cuboid {

// The schema that a result inherits. An operator that leaves both axes their meaning, such as a
// selection or a formula, passes on that of its first whole operand. Others give none.
TripletSchema SchemaOf(const Node& expression);

}  // namespace cuboid
