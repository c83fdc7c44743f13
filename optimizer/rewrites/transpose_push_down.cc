#include <algorithm>
#include <map>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {

NodePtr Transposed(const NodePtr& node, std::map<NodePtr, NodePtr>& done) {
  const bool product = node->As<op::Product>() != nullptr;
  if (node->is_number || (!product && node->As<op::Cell>() == nullptr)) return MakeTranspose(node);
  if (StackIsLow()) return OnFreshStack([&] { return Transposed(node, done); });
  NodePtr& transposed = done[node];
  if (transposed) return transposed;
  Node result{.op = node->op,
              .operands = node->operands,
              .type = {node->shape().Transposed(), node->type.kind, node->type.element},
              .cells = node->cells};
  for (NodePtr& operand : result.operands) operand = Transposed(operand, done);
  if (product) std::ranges::reverse(result.operands);
  return transposed = FinishNode(std::move(result));
}

NodePtr PushDownTransposes(const NodePtr& root) {
  std::map<NodePtr, NodePtr> done;
  return RewriteDown(root, [&](const NodePtr& node) {
    return node->As<op::Transpose>() != nullptr ? Transposed(node->operands[0], done) : node;
  });
}

}  // namespace cuboid
