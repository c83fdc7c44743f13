#include <map>
#include <tuple>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/label_rules.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

class Taker {
 public:
  explicit Taker(const NodePtr& root) : copies_left_(MostCopies(root)) {}

  bool gave_up() const { return copies_left_ < 0; }

  // The selection, moved as far down as it goes.
  NodePtr Moved(const Node& selection) {
    const op::Take& take = *selection.As<op::Take>();
    const double usual = selection.operands[0]->density();
    selections_[selection.operands[1]] = {take.reach, usual > 0 ? selection.density() / usual : 1};
    return Take(selection.operands[0], take.rows, selection.operands[1]);
  }

 private:
  struct Selection {
    Reach reach;
    double fullness = 1;  // of what it picks, against the average
  };

  NodePtr Take(const NodePtr& node, bool rows, const NodePtr& picks) {
    if (StackIsLow()) return OnFreshStack([&] { return Take(node, rows, picks); });
    NodePtr& taken = done_[{node, rows, picks}];
    if (taken) return taken;
    Node result{.op = node->op,
                .operands = node->operands,
                .type = {node->shape(), node->type.kind, node->type.element}};
    (rows ? result.type.shape.rows : result.type.shape.cols) = picks->shape().rows;
    result.cells = selections_.at(picks).fullness * node->density() * result.shape().area();
    if (--copies_left_ < 0 || !MoveInto(result, *node, rows, picks)) {
      result.op = op::Take{.rows = rows, .reach = selections_.at(picks).reach};
      result.operands = {node, picks};
    }
    return taken = FinishNode(std::move(result));
  }

  // Selects from the operands of `result`, a copy of the node. False if the selection stops here.
  bool MoveInto(Node& result, const Node& node, bool rows, const NodePtr& picks) {
    if (node.As<op::Transpose>() != nullptr) {
      result.operands[0] = Take(node.operands[0], !rows, picks);
    } else if (node.As<op::Product>() != nullptr) {
      NodePtr& outer = result.operands[rows ? 0 : 1];
      outer = Take(outer, rows, picks);
    } else if (const auto* across = node.As<op::Take>();
               across != nullptr && across->rows != rows) {
      result.operands[0] = Take(node.operands[0], rows, picks);
    } else if (node.As<op::Slice>() != nullptr &&
               Axis{node.operands[0].get(), rows}.length() == picks->shape().cols) {
      Region window = node.As<op::Slice>()->window;
      (rows ? window.rows : window.cols) = {0, picks->shape().rows};
      result.op = op::Slice{window};
      result.operands[0] = Take(node.operands[0], rows, picks);
    } else if (node.is_local(/*to_rows=*/rows) && !node.is_number) {
      for (NodePtr& operand : result.operands) {
        const bool broadcast = Axis{operand.get(), rows}.length() != picks->shape().cols;
        if (!broadcast) operand = Take(operand, rows, picks);
      }
    } else {
      return false;
    }
    return true;
  }

  int64_t copies_left_;
  std::map<NodePtr, Selection> selections_;  // by their picks
  std::map<std::tuple<NodePtr, bool, NodePtr>, NodePtr> done_;
};

}  // namespace

NodePtr PushDownTakes(const NodePtr& root) {
  Taker taker(root);
  const NodePtr moved = RewriteDown(root, [&](const NodePtr& node) {
    const auto* take = node->As<op::Take>();
    if (take == nullptr || !take->complete) return node;
    const NodePtr& picks = node->operands[1];
    const bool shrinks = picks->shape().rows <= picks->shape().cols;
    return shrinks ? taker.Moved(*node) : node;
  });
  return taker.gave_up() ? root : moved;
}

}  // namespace cuboid
