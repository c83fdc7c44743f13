#pragma once

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

namespace cuboid {

inline constexpr int64_t kMostSpyBins = 4096;  // on an axis

// The operand in miniature: dense, float64, and no larger than `most` or than itself. Each cell
// stands for a bin of the operand's. It is the share of them that a sparse operand stores, or the
// mean of a dense one's finite cells.
NodePtr MakeSpy(const NodePtr& operand, Shape most, BindContext& context);

}  // namespace cuboid
