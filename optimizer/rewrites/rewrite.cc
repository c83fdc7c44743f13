#include "optimizer/rewrites/rewrite.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/check.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

// A copy of `result` that can stand for `node`.
Node InPlaceOf(const Node& node, Node result) {
  CUBOID_CHECK(result.shape() == node.shape() && result.type.kind == node.type.kind &&
               result.type.element == node.type.element);
  result.type = node.type;
  result.is_number = node.is_number;
  result.zero_image.reset();  // it points into the old expression, and has done its job
  return result;
}

using Rewritten = std::map<NodePtr, NodePtr>;

NodePtr Down(const NodePtr& node, const Rule& rule, Rewritten& done) {
  if (node->operands.empty()) return node;
  if (const auto found = done.find(node); found != done.end()) return found->second;
  if (StackIsLow()) return OnFreshStack([&] { return Down(node, rule, done); });
  Node result = InPlaceOf(*node, *rule(node));
  for (NodePtr& operand : result.operands) operand = Down(operand, rule, done);
  return done[node] = FinishNode(std::move(result));
}

NodePtr Up(const NodePtr& node, const std::function<NodePtr(const NodePtr&, const Node&)>& rule,
           Rewritten& done) {
  if (node->operands.empty()) return node;
  if (const auto found = done.find(node); found != done.end()) return found->second;
  if (StackIsLow()) return OnFreshStack([&] { return Up(node, rule, done); });
  Node rebuilt = InPlaceOf(*node, *node);
  for (NodePtr& operand : rebuilt.operands) operand = Up(operand, rule, done);
  const NodePtr result = rule(FinishNode(std::move(rebuilt)), *node);
  return done[node] = FinishNode(InPlaceOf(*node, *result));
}

constexpr int kLevelsProbed = 5;

bool IsCheapToProbe(const Node& node, int levels) {
  if (node.operands.empty()) return true;
  const bool one_pass =
      node.is_view() || node.is_local(/*to_rows=*/false) || node.As<op::Reduce>() != nullptr;
  return levels > 0 && one_pass && node.operands.size() <= 3 &&
         std::ranges::all_of(node.operands, [&](const NodePtr& operand) {
           return IsCheapToProbe(*operand, levels - 1);
         });
}

}  // namespace

NodePtr RewriteDown(const NodePtr& root, const Rule& rule) {
  Rewritten done;
  return Down(root, rule, done);
}

std::vector<NodePtr> RewriteUp(std::span<const NodePtr> roots,
                               const std::function<NodePtr(const NodePtr&, const Node&)>& rule) {
  Rewritten done;
  std::vector<NodePtr> results;
  results.reserve(roots.size());
  for (const NodePtr& root : roots) results.push_back(Up(root, rule, done));
  return results;
}

int64_t MostCopies(const NodePtr& root) {
  constexpr int64_t kCopiesPerNode = 8;
  constexpr int64_t kAlwaysAllowed = 1024;
  return kAlwaysAllowed + kCopiesPerNode * std::ssize(OperandsFirst({&root, 1}));
}

NodePtr Times(const NodePtr& a, const NodePtr& b) {
  return a && b ? RebuildCell(CellOp::kMultiply, {a, b}) : (a ? a : b);
}

bool IsCheapToProbe(const Node& node) { return IsCheapToProbe(node, kLevelsProbed); }

NodePtr Simplify(NodePtr root, SubqueryRunner& runner) {
  root = PushDownTransposes(PushDownTakes(PushDownSlices(root)));
  root = OrderChains(ReduceBeforeMultiplying(root, runner), runner);
  root = KeepCentredSparse(root, runner);
  return MarkSymmetricProducts(ComputeOnlyKeptCells(root));
}

}  // namespace cuboid
