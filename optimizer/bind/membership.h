#pragma once

#include "optimizer/bind/bound_value.h"

namespace cuboid {

// IN outside a query: 1 or 0 for a string or a number, and for each cell of a matrix. The set has
// one column. Text and numbers match if they are spelled alike, and NULL matches nothing.
NodePtr IsAmong(const BoundValue& operand, const RowSet& set, BindContext& context);

}  // namespace cuboid
