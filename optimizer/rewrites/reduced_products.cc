#include <map>
#include <tuple>

#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

// The product in `eye(n) * (A @ B)`, which is how a diagonal is taken; else null.
NodePtr DiagonalOfProduct(const Node& node) {
  if (!node.Applies(CellOp::kMultiply)) return nullptr;
  const auto* mask = node.operands[0]->As<op::Generate>();
  const NodePtr& product = node.operands[1];
  const bool matches = mask != nullptr && mask->generator.formula == Generator::Formula::kEye &&
                       product->As<op::Product>() != nullptr && product->shape() == node.shape() &&
                       node.operands[0]->shape() == node.shape();
  return matches ? product : nullptr;
}

class Summer {
 public:
  explicit Summer(SubqueryRunner& runner) : runner_(runner) {}

  // The sum of a product's cells is a product of its operands' sums.
  NodePtr SumOfProduct(const NodePtr& sum, ReduceAxis lanes, const Node& product) {
    const NodePtr& a = product.operands[0];
    const NodePtr& b = product.operands[1];
    // The sums are dense vectors, which can be far larger than a very sparse matrix.
    const double work = a->cells + b->cells + static_cast<double>(a->shape().cols);
    if (work >= ProductFlops(product) || TakesDifferences(product, runner_)) return sum;
    const ElementType element = sum->type.element;
    return RegroupProduct(lanes == ReduceAxis::kRows ? a : Sum(a, ReduceAxis::kColumns, element),
                          lanes == ReduceAxis::kColumns ? b : Sum(b, ReduceAxis::kRows, element),
                          element);
  }

 private:
  // One node for each, which is then rewritten once.
  NodePtr Sum(const NodePtr& operand, ReduceAxis lanes, ElementType element) {
    NodePtr& sum = sums_[{operand, lanes, element}];
    if (!sum) sum = RebuildSum(operand, lanes, element);
    return sum;
  }

  SubqueryRunner& runner_;
  std::map<std::tuple<NodePtr, ReduceAxis, ElementType>, NodePtr> sums_;
};

}  // namespace

NodePtr ReduceBeforeMultiplying(const NodePtr& root, SubqueryRunner& runner) {
  Summer summer(runner);
  return RewriteDown(root, [&](const NodePtr& node) {
    const Reduction* sum = PlainSum(*node);
    if (sum == nullptr) return node;
    const Node& operand = *node->operands[0];
    if (operand.As<op::Product>() != nullptr) return summer.SumOfProduct(node, sum->lanes, operand);

    const NodePtr product = DiagonalOfProduct(operand);
    if (!product || sum->lanes == ReduceAxis::kColumns) return node;
    const NodePtr terms =
        RebuildCell(CellOp::kMultiply, {product->operands[0], MakeTranspose(product->operands[1])});
    return RebuildSum(terms, sum->lanes, node->type.element);
  });
}

}  // namespace cuboid
