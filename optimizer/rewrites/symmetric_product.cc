#include <cstdlib>
#include <map>

#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/common_subexpressions.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {

NodePtr MarkSymmetricProducts(const NodePtr& root) {
  Subexpressions table;
  std::map<NodePtr, NodePtr> transposes;
  return RewriteDown(root, [&](const NodePtr& node) {
    if (node->As<op::Product>() == nullptr || node->sparse()) return node;
    const NodePtr& left = node->operands[0];
    const NodePtr& right = node->operands[1];
    if (left->shape() != right->shape().Transposed() || std::abs(left->depth - right->depth) > 1)
      return node;
    // Transposes have moved down, which makes one side the deeper. The other is kept.
    const bool keep_left = left->depth < right->depth;
    const NodePtr transposed = MakeTranspose(keep_left ? left : right);
    const NodePtr mirror = Transposed(keep_left ? left : right, transposes);
    if (table.Shared(mirror) != table.Shared(keep_left ? right : left)) return node;
    return FinishNode({.op = op::Product{.symmetric = true},
                       .operands = {keep_left ? left : transposed, keep_left ? transposed : right},
                       .type = node->type});
  });
}

}  // namespace cuboid
