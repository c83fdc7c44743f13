#include "optimizer/rewrites/rewrite.h"

#include <map>
#include <utility>

#include "core/check.h"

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
  Node result = InPlaceOf(*node, *rule(node));
  for (NodePtr& operand : result.operands) operand = Down(operand, rule, done);
  return done[node] = std::make_shared<const Node>(std::move(result));
}

NodePtr Up(const NodePtr& node, const std::function<NodePtr(const NodePtr&, const Node&)>& rule,
           Rewritten& done) {
  if (node->operands.empty()) return node;
  if (const auto found = done.find(node); found != done.end()) return found->second;
  Node rebuilt = InPlaceOf(*node, *node);
  for (NodePtr& operand : rebuilt.operands) operand = Up(operand, rule, done);
  const NodePtr result = rule(std::make_shared<const Node>(std::move(rebuilt)), *node);
  return done[node] = std::make_shared<const Node>(InPlaceOf(*node, *result));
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

NodePtr Simplify(NodePtr root, Evaluator& evaluator) {
  root = ReduceBeforeMultiplying(PushDownTransposes(PushDownTakes(PushDownSlices(root))));
  root = KeepCentredSparse(OrderChains(root, evaluator));
  return MarkSymmetricProducts(ComputeOnlyKeptCells(root));
}

}  // namespace cuboid
