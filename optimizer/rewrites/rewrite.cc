#include "optimizer/rewrites/rewrite.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/check.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

// `result` over these operands, in a form that can stand for `node`. Most rules change few nodes.
NodePtr InPlaceOf(const NodePtr& node, const NodePtr& result, std::vector<NodePtr> operands) {
  if (result == node && operands == node->operands && !node->zero_image) return node;
  CUBOID_CHECK(result->shape() == node->shape() && result->type.kind == node->type.kind &&
               result->type.element == node->type.element);
  // It has no zero image, which would point into the old expression and has done its job.
  return FinishNode({result->op, std::move(operands), node->type, node->is_number, result->cells});
}

using Rewritten = std::map<NodePtr, NodePtr>;

NodePtr Down(const NodePtr& node, const Rule& rule, Rewritten& done) {
  if (node->operands.empty()) return node;
  if (const auto found = done.find(node); found != done.end()) return found->second;
  if (StackIsLow()) return OnFreshStack([&] { return Down(node, rule, done); });
  const NodePtr result = rule(node);
  std::vector<NodePtr> operands = result->operands;
  for (NodePtr& operand : operands) operand = Down(operand, rule, done);
  return done[node] = InPlaceOf(node, result, std::move(operands));
}

NodePtr Up(const NodePtr& node, const std::function<NodePtr(const NodePtr&, const Node&)>& rule,
           Rewritten& done) {
  if (node->operands.empty()) return node;
  if (const auto found = done.find(node); found != done.end()) return found->second;
  if (StackIsLow()) return OnFreshStack([&] { return Up(node, rule, done); });
  std::vector<NodePtr> operands = node->operands;
  for (NodePtr& operand : operands) operand = Up(operand, rule, done);
  const NodePtr rebuilt = InPlaceOf(node, node, std::move(operands));
  const NodePtr result = rule(rebuilt, *node);
  return done[node] = InPlaceOf(rebuilt, result, result->operands);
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
  return MarkSymmetricProducts(MaskSparseProducts(ComputeOnlyKeptCells(root), runner));
}

}  // namespace cuboid
