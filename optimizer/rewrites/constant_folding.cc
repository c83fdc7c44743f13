#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {

std::vector<NodePtr> FoldConstants(std::span<const NodePtr> roots) {
  return RewriteUp(roots, [](const NodePtr& node, const Node& /*before*/) {
    const auto* cell = node->As<op::Cell>();
    const NodePtr folded =
        cell != nullptr && node->is_number ? Folded(cell->op, node->operands) : nullptr;
    return folded ? folded : node;
  });
}

}  // namespace cuboid
