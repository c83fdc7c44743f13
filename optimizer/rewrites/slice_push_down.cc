#include <map>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

class Slicer {
 public:
  explicit Slicer(const NodePtr& root) : copies_left_(MostCopies(root)) {}

  bool gave_up() const { return copies_left_ < 0; }

  // The window of the node, with the slice moved as far down as it goes. It has no labels.
  NodePtr Window(const NodePtr& node, const Region& window) {
    if (window == Region::Of(node->shape())) return node;
    if (const auto found = done_.find({node, window}); found != done_.end()) return found->second;
    if (StackIsLow()) return OnFreshStack([&] { return Window(node, window); });
    --copies_left_;
    if (const auto* slice = node->As<op::Slice>(); slice != nullptr && !gave_up()) {
      return Window(node->operands[0],
                    window.Shifted(slice->window.rows.begin, slice->window.cols.begin));
    }
    // The rows of a ranking can be had alone, and its columns only from those.
    const Region rows{window.rows, {0, node->shape().cols}};
    if (!gave_up() && node->As<op::Top>() != nullptr && window != rows &&
        rows != Region::Of(node->shape())) {
      return Window(Window(node, rows), window.RelativeTo(rows));
    }
    Node result{.op = op::Slice{window},
                .operands = {node},
                .type = {window.shape(), node->type.kind, node->type.element},
                .cells = node->density() * window.shape().area()};
    if (auto operands = gave_up() ? std::vector<NodePtr>() : SlicedOperands(*node, window);
        !operands.empty()) {
      result.op = node->op;
      result.operands = std::move(operands);
      if (auto* take = std::get_if<op::Take>(&result.op))
        take->reach = take->reach.From(take->rows ? window.rows.begin : window.cols.begin);
      if (auto* diagonals = std::get_if<op::Diagonals>(&result.op))
        diagonals->kept = DiagonalsWithin(window, diagonals->kept);
    }
    return done_[{node, window}] = FinishNode(std::move(result));
  }

 private:
  // Empty if the slice stops at this node.
  std::vector<NodePtr> SlicedOperands(const Node& node, const Region& window) {
    if (node.As<op::Transpose>() != nullptr) return {Window(node.operands[0], window.Transposed())};
    if (node.As<op::Diagonals>() != nullptr) return {Window(node.operands[0], window)};
    if (node.As<op::Product>() != nullptr) {
      const Range inner{0, node.operands[0]->shape().cols};
      return {Window(node.operands[0], {window.rows, inner}),
              Window(node.operands[1], {inner, window.cols})};
    }
    if (const auto* take = node.As<op::Take>()) {
      const Region all = Region::Of(node.operands[0]->shape());
      const Region cells =
          take->rows ? Region{all.rows, window.cols} : Region{window.rows, all.cols};
      const Region picks =
          take->rows ? Region{window.rows, all.rows} : Region{window.cols, all.cols};
      return {Window(node.operands[0], cells), Window(node.operands[1], picks)};
    }
    if (!node.is_local(/*to_rows=*/window.cols.size() == node.shape().cols)) return {};
    // An only row or column would pass for one that is broadcast, and stay in the operands.
    if (BroadcastWindow(node.shape(), window) != window) return {};
    std::vector<NodePtr> operands;
    operands.reserve(node.operands.size());
    for (const NodePtr& operand : node.operands) {
      operands.push_back(Window(operand, BroadcastWindow(operand->shape(), window)));
    }
    return operands;
  }

  int64_t copies_left_;
  std::map<std::pair<NodePtr, Region>, NodePtr> done_;
};

}  // namespace

NodePtr PushDownSlices(const NodePtr& root) {
  Slicer slicer(root);
  const NodePtr moved = RewriteDown(root, [&](const NodePtr& node) {
    const auto* slice = node->As<op::Slice>();
    // A slice of all of its operand only changes the labels, or makes a matrix of a number.
    if (slice == nullptr || node->shape() == node->operands[0]->shape()) return node;
    return slicer.Window(node->operands[0], slice->window);
  });
  return slicer.gave_up() ? root : moved;
}

}  // namespace cuboid
