#include "optimizer/rewrites/common_subexpressions.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/overloaded.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

// A product with a shorter common dimension is computed as fast as it is read.
constexpr int64_t kShortestInnerStored = 16;
// In element-wise operators, one upon another.
constexpr int kLongestChainRepeated = 32;
constexpr int kLongestChainFused = 2048;

// Tells apart most of the nodes that have the same operands, of which leaves and slices can be
// many.
uint64_t Fingerprint(const Node& node) {
  const Overloaded fingerprint{
      [](const op::Constant& constant) { return constant.bits(); },
      [](const op::Source& source) -> uint64_t { return std::hash<MatrixPtr>()(source.matrix); },
      [&](const op::Generate& generate) -> uint64_t {
        return generate.generator.values.empty() ? generate.generator.seed
                                                 : std::hash<const Node*>()(&node);
      },
      [](const op::Slice& slice) {
        return std::rotl<uint64_t>(slice.window.rows.begin, 32) ^ slice.window.cols.begin;
      },
      [](const auto&) -> uint64_t { return 0; },
  };
  return std::visit(fingerprint, node.op);
}

bool SameResult(const Node& a, const Node& b) {
  return a.op == b.op && a.shape() == b.shape() && a.type.kind == b.type.kind &&
         a.type.element == b.type.element;
}

// Notes, for each node, the nodes at the top of the stages that would compute it: two at most.
void NoteStages(const Node& node, const Node& top,
                std::map<const Node*, std::set<const Node*>>& stages) {
  if (StackIsLow()) {
    OnFreshStack([&] { NoteStages(node, top, stages); });
    return;
  }
  std::set<const Node*>& own = stages[&node];
  if (own.size() == 2 || !own.insert(&top).second) return;
  const bool by_tiles =
      !node.is_view() && node.As<op::Product>() == nullptr && !node.is_own_stage();
  for (const NodePtr& operand : node.operands) {
    if (node.As<op::Reduce>() != nullptr || node.As<op::Top>() != nullptr ||
        node.As<op::Bin>() != nullptr || node.As<op::CountDigits>() != nullptr) {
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
  return FinishNode(std::move(rebuilt));
}

NodePtr Subexpressions::Shared(const NodePtr& node) {
  if (StackIsLow()) return OnFreshStack([&] { return Shared(node); });
  NodePtr& shared = done_[node];
  if (shared) return shared;
  const NodePtr rebuilt = Rebuilt(node);
  std::vector<NodePtr>& candidates = alike_[{rebuilt->operands, Fingerprint(*rebuilt)}];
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

std::set<const Node*> WorthStoring(std::span<const NodePtr> roots, double bytes) {
  std::map<const Node*, std::set<const Node*>> stages;
  for (const NodePtr& root : roots) NoteStages(*root, *root, stages);
  std::set<const Node*> stored;
  std::map<const Node*, int> chains;  // the longest that ends at a node, unless it is stored
  for (const Node* node : OperandsFirst(roots)) {
    const bool repeated = stages[node].size() > 1 && node->bytes() <= bytes;
    if (node->As<op::Product>() != nullptr) {
      if (repeated && node->operands[0]->shape().cols >= kShortestInnerStored) stored.insert(node);
    } else if (node->is_local(/*to_rows=*/false)) {
      int chain = 1;
      for (const NodePtr& operand : node->operands)
        chain = std::max(chain, chains[operand.get()] + 1);
      if (chain > (repeated ? kLongestChainRepeated : kLongestChainFused)) {
        stored.insert(node);
      } else {
        chains[node] = chain;
      }
    }
  }
  return stored;
}

}  // namespace cuboid
