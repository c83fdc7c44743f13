#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {

// The product with the mask's pattern drops zeros, and keeping its cells puts them back. A bare
// product needs neither: the planner samples it.
NodePtr ComputeOnlyKeptCells(const NodePtr& root) {
  return RewriteDown(root, [](const NodePtr& node) {
    if (node->As<op::Keep>() == nullptr) return node;
    const NodePtr& values = node->operands[0];
    const NodePtr& mask = node->operands[1];
    if (values->As<op::Cell>() == nullptr || values->sparse() || values->is_number ||
        !mask->sparse())
      return node;
    const NodePtr pattern = mask->As<op::Observe>() != nullptr
                                ? mask
                                : RebuildCell(CellOp::kNotEqual, {mask, MakeConstant(0)});
    const NodePtr ones = MakeConvert(pattern, Kind::kSparse, values->type.element);
    return RebuildKeep(RebuildCell(CellOp::kMultiply, {ones, values}), mask);
  });
}

}  // namespace cuboid
