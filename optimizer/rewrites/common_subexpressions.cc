#include "optimizer/rewrites/common_subexpressions.h"

#include <algorithm>
#include <utility>

namespace cuboid {
namespace {

// A product with a shorter common dimension is computed as fast as it is read.
constexpr int64_t kShortestInnerStored = 16;

bool SameResult(const Node& a, const Node& b) {
  return a.op == b.op && a.shape() == b.shape() && a.type.kind == b.type.kind &&
         a.type.element == b.type.element;
}

// Notes, for each node, the nodes at the top of the stages that would compute it: two at most.
void NoteStages(const Node& node, const Node& top,
                std::map<const Node*, std::set<const Node*>>& stages) {
  std::set<const Node*>& own = stages[&node];
  if (own.size() == 2 || !own.insert(&top).second) return;
  const bool by_tiles = !node.is_view() && node.As<op::Product>() == nullptr &&
                        node.As<op::Scan>() == nullptr && node.As<op::Banded>() == nullptr;
  for (const NodePtr& operand : node.operands) {
    if (node.As<op::Reduce>() != nullptr || node.As<op::Top>() != nullptr ||
        node.As<op::Bin>() != nullptr) {
      NoteStages(*operand, node, stages);
    } else {
      NoteStages(*operand, by_tiles && operand->shape() == node.shape() ? top : *operand, stages);
    }
  }
}

}  // namespace

NodePtr Subexpressions::Rebuilt(const NodePtr& node) {
  if (node->operands.empty()) return node;
  Node rebuilt = *node;
  for (NodePtr& operand : rebuilt.operands) operand = Shared(operand);
  return std::make_shared<const Node>(std::move(rebuilt));
}

NodePtr Subexpressions::Shared(const NodePtr& node) {
  // There can be too many constants for a search among all leaves.
  if (const auto* constant = node->As<op::Constant>())
    return constants_.try_emplace(constant->bits(), node).first->second;
  NodePtr& shared = done_[node];
  if (shared) return shared;
  const NodePtr rebuilt = Rebuilt(node);
  std::vector<NodePtr>& candidates = by_operands_[rebuilt->operands];
  const auto same = std::ranges::find_if(
      candidates, [&](const NodePtr& candidate) { return SameResult(*candidate, *rebuilt); });
  return shared = same != candidates.end() ? *same : candidates.emplace_back(rebuilt);
}

// Labels only matter at a root. So roots stay themselves.
std::vector<NodePtr> ShareSubexpressions(std::span<const NodePtr> roots) {
  Subexpressions table;
  std::vector<NodePtr> shared(roots.size());
  std::ranges::transform(roots, shared.begin(),
                         [&](const NodePtr& root) { return table.Rebuilt(root); });
  return shared;
}

std::set<const Node*> ProductsWorthStoring(std::span<const NodePtr> roots, double bytes) {
  std::map<const Node*, std::set<const Node*>> stages;
  for (const NodePtr& root : roots) NoteStages(*root, *root, stages);
  std::set<const Node*> products;
  for (const auto& [node, tops] : stages) {
    if (tops.size() > 1 && node->As<op::Product>() != nullptr && node->bytes() <= bytes &&
        node->operands[0]->shape().cols >= kShortestInnerStored) {
      products.insert(node);
    }
  }
  return products;
}

}  // namespace cuboid
