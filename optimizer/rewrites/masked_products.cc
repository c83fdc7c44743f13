// (A @ A) * A: a product of sparse matrices can have a million times the cells that its mask lets
// through. It is replaced before anything estimates its size, or keeps it for a loop.

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

// How many operators may lie between a mask and its product.
constexpr int kDeepestMasked = 8;

using Products = std::set<const Node*>;

void CollectSparseProducts(const Node& node, int depth, Products& products) {
  if (node.As<op::Product>() != nullptr && node.sparse()) products.insert(&node);
  if (!node.is_local(/*to_rows=*/false) || depth == kDeepestMasked) return;
  for (const NodePtr& operand : node.operands) {
    if (operand->shape() == node.shape()) CollectSparseProducts(*operand, depth + 1, products);
  }
}

// Those that the node is, or reads cell by cell.
Products SparseProductsIn(const Node& node) {
  Products products;
  CollectSparseProducts(node, 0, products);
  return products;
}

// The operands outside whose stored cells the node has none.
std::vector<NodePtr> MasksOf(const Node& node) {
  if (!node.sparse() || !node.is_local(/*to_rows=*/false)) return {};
  const auto* cell = node.As<op::Cell>();
  std::vector<NodePtr> masks = cell != nullptr ? AbsorbingOperands(cell->op, node.operands)
                                               : std::vector{node.operands.back()};
  std::erase_if(
      masks, [&](const NodePtr& mask) { return !mask->sparse() || mask->shape() != node.shape(); });
  return masks;
}

// The sparsest that needs no product, among its masks and theirs; else null.
NodePtr PlainMaskOf(const Node& node, int depth = 0) {
  NodePtr sparsest;
  for (NodePtr mask : depth < kDeepestMasked ? MasksOf(node) : std::vector<NodePtr>()) {
    if (!SparseProductsIn(*mask).empty()) mask = PlainMaskOf(*mask, depth + 1);
    if (mask && (!sparsest || mask->cells < sparsest->cells)) sparsest = mask;
  }
  return sparsest;
}

// The dot products compare cells of which few meet. Under a mask that is fuller than its operands,
// the whole product is faster. It is chosen only if it is known to be small as well.
bool IsBetterWhole(const Node& product, const Node& mask, SubqueryRunner& runner) {
  // In the time that it takes to compare one cell.
  constexpr double kWorkPerTerm = 5;
  constexpr double kWorkPerResultCell = 30;
  constexpr double kMostGrowth = 4;
  const NodePtr& left = product.operands[0];
  const NodePtr& right = product.operands[1];
  if (product.shape().empty() || left->shape().empty()) return true;
  const double compared = mask.cells * right->cells / Real(product.shape().cols);
  if (compared <= ProductFlops(product) / 2 * kWorkPerTerm + product.cells * kWorkPerResultCell)
    return false;
  const double most_cells = kMostGrowth * (mask.cells + left->cells + right->cells);
  const double area = product.shape().area();
  return area <= most_cells || CountTerms(left, right, runner).value_or(area) <= most_cells;
}

class Masker {
 public:
  // observed(V) need not be made: V has the same pattern.
  Masker(const NodePtr& mask, SubqueryRunner& runner)
      : mask_(mask->As<op::Observe>() != nullptr ? mask->operands[0] : mask),
        needed_whole_(SparseProductsIn(*mask_)),
        runner_(runner) {}

  // A node that agrees with this one at the cells of the mask. If it is `observed`, it also stores
  // the same ones among them.
  NodePtr Masked(const NodePtr& node, int depth = 0, bool observed = false) {
    if (node->shape() != mask_->shape()) return node;
    if (node->As<op::Product>() != nullptr) return MaskedProduct(node, observed);
    if (!node->is_local(/*to_rows=*/false) || depth == kDeepestMasked) return node;
    observed = observed || node->As<op::Observe>() != nullptr;
    std::vector<NodePtr> operands = node->operands;
    for (NodePtr& operand : operands) operand = Masked(operand, depth + 1, observed);
    if (operands == node->operands) return node;
    return FinishNode({.op = node->op,
                       .operands = std::move(operands),
                       .type = node->type,
                       .cells = mask_->cells});
  }

 private:
  NodePtr MaskedProduct(const NodePtr& product, bool observed) {
    if (!product->sparse() || needed_whole_.contains(product.get()) ||
        IsBetterWhole(*product, *mask_, runner_))
      return product;
    const NodePtr masked =
        FinishNode({.op = op::MaskedProduct{},
                    .operands = {product->operands[0], product->operands[1], mask_},
                    .type = product->type,
                    .cells = mask_->cells});
    return observed ? Times(masked, MakeConstant(1)) : masked;  // which drops its zeros
  }

  NodePtr mask_;
  Products needed_whole_;
  SubqueryRunner& runner_;
};

}  // namespace

NodePtr MaskSparseProducts(const NodePtr& root, SubqueryRunner& runner) {
  return RewriteDown(root, [&](const NodePtr& node) {
    const std::vector<NodePtr> masks = MasksOf(*node);
    if (masks.empty() || SparseProductsIn(*node).empty()) return node;
    const NodePtr plain = PlainMaskOf(*node);
    return Masker(plain ? plain : std::ranges::min(masks, {}, &Node::cells), runner).Masked(node);
  });
}

}  // namespace cuboid
