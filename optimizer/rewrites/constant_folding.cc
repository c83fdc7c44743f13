#include <array>

#include "optimizer/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {

NodePtr Folded(CellOp op, std::span<const NodePtr> operands) {
  std::array<double, 3> values{};
  for (size_t n = 0; n < operands.size(); ++n) {
    const auto* constant = operands[n]->As<op::Constant>();
    if (constant == nullptr) return nullptr;
    values[n] = constant->value;
  }
  return MakeConstant(ApplyCellOp(op, values[0], values[1], values[2]));
}

std::vector<NodePtr> FoldConstants(std::span<const NodePtr> roots) {
  return RewriteUp(roots, [](const NodePtr& node, const Node& /*before*/) {
    const auto* cell = node->As<op::Cell>();
    const NodePtr folded =
        cell != nullptr && node->is_number ? Folded(cell->op, node->operands) : nullptr;
    return folded ? folded : node;
  });
}

}  // namespace cuboid
