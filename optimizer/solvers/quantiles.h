#pragma once

#include <vector>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

namespace cuboid {

// The quantiles of each lane, as a row of a float64 matrix without labels. Unless `stored_only`,
// absent cells count as zeros. Those of very long lanes are computed now.
NodePtr MakeQuantiles(const NodePtr& operand, ReduceAxis lanes, std::vector<double> quantiles,
                      bool stored_only, BindContext& context);

}  // namespace cuboid
