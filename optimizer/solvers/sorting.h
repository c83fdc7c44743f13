#pragma once

#include "optimizer/context/plan_context.h"
#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

// Sorting within each row, as core/ops/ordering.h defines it. Results are dense, without labels.
namespace cuboid {

NodePtr MakeSorted(const NodePtr& rows, BindContext& context);
NodePtr MakeArgsorted(const NodePtr& rows, BindContext& context);
NodePtr MakeRanks(const NodePtr& rows, BindContext& context);

// One thread orders each row, however long it is.
NodePtr MakeOrdered(const NodePtr& rows, Ordering ordering);
// Into how many runs, a power of two, each row had better be cut: so that a thread can hold one,
// and every thread has one.
int64_t RunsPerRow(const Node& rows, const Cluster& cluster);

}  // namespace cuboid
