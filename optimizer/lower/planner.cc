#include "optimizer/lower/planner.h"

#include <utility>

#include "optimizer/lower/lowering.h"
#include "optimizer/rewrites/common_subexpressions.h"

namespace cuboid {

Plan MakePlan(std::span<const NodePtr> expressions, const PlanContext& context) {
  PlanBuilder plan(context);
  Lowering lowering(plan, WorthStoring(expressions, context.cluster.total_memory_bytes() / 4));
  std::vector<SlotId> results;
  results.reserve(expressions.size());
  for (const NodePtr& root : expressions) results.push_back(lowering.Materialize(root));
  return std::move(plan).Finish(std::move(results));
}

}  // namespace cuboid
