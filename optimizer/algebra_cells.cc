// The typing rules of the element-wise operators.

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/text.h"
#include "optimizer/algebra.h"
#include "optimizer/cell_operators.h"
#include "optimizer/label_rules.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

double Apply(CellOp op, ElementType element, const std::array<double, 3>& x) {
  return WithElement(element, [&]<typename T>() -> double {
    return ApplyCellOp(op, static_cast<T>(x[0]), static_cast<T>(x[1]), static_cast<T>(x[2]));
  });
}

Error Misfit(CellOp op, const Axis& first, const Axis& second) {
  const Node& a = *first.node;
  const Node& b = *second.node;
  std::string hint = AlignHint(first, second);
  if (op == CellOp::kMultiply && a.shape().cols == b.shape().rows) {
    hint = "* multiplies cell by cell; the matrix product is @";
  } else if (a.shape() == b.shape().Transposed()) {
    hint = "transpose one of them with .T";
  }
  const char* noun = first.noun();
  return {
      ErrorCode::kShape,
      Format("cannot apply {} to {} and {}: {} against {}", NameOf(op), DescribeWithShape(a),
             DescribeWithShape(b), Counted(first.length(), noun), Counted(second.length(), noun)),
      hint};
}

// The length of one axis of the result.
int64_t Broadcast(CellOp op, std::span<const NodePtr> operands, bool rows) {
  Axis longest{operands.front().get(), rows};
  for (const NodePtr& operand : operands) {
    const Axis axis{operand.get(), rows};
    if (longest.length() == 1) longest = axis;
    if (axis.length() != 1 && axis.length() != longest.length()) throw Misfit(op, longest, axis);
  }
  return longest.length();
}

// Set if the operands are literals and functions of one and the same sparse matrix.
std::optional<Node::ZeroImage> ImageOfZero(CellOp op, std::span<const NodePtr> operands,
                                           ElementType element) {
  const Node* source = nullptr;
  std::array<double, 3> values{};
  for (size_t n = 0; n < operands.size(); ++n) {
    const Node& operand = *operands[n];
    if (const auto* constant = operand.As<op::Constant>();
        constant != nullptr && constant->literal) {
      values[n] = constant->value;
      continue;
    }
    if (!operand.zero_image && !operand.sparse()) return std::nullopt;
    const Node::ZeroImage image = operand.zero_image.value_or(Node::ZeroImage{&operand, 0});
    if (source != nullptr && source != image.source) return std::nullopt;
    source = image.source;
    values[n] = image.value;
  }
  const bool absorbed = !AbsorbingOperands(op, operands).empty();
  // Adding zero turns -0 into the 0 that an absent cell is.
  return Node::ZeroImage{source, absorbed ? 0 : Apply(op, element, values) + 0.0};
}

// The density of the result, if its text makes it sparse.
std::optional<double> SparseDensity(CellOp op, const Node& node) {
  if (const auto absorbing = AbsorbingOperands(op, node.operands); !absorbing.empty()) {
    return std::ranges::min(absorbing, {}, &Node::density)->density();
  }
  if (node.zero_image && node.zero_image->value == 0) return node.zero_image->source->density();
  const auto whole_and_sparse = [&](const NodePtr& operand) {
    return operand->sparse() && operand->shape() == node.shape();
  };
  if ((op == CellOp::kAdd || op == CellOp::kSubtract) &&
      std::ranges::all_of(node.operands, whole_and_sparse)) {
    return node.operands[0]->density() + node.operands[1]->density();
  }
  return std::nullopt;
}

}  // namespace

std::vector<NodePtr> AbsorbingOperands(CellOp op, std::span<const NodePtr> operands) {
  if (op == CellOp::kDivide) {
    operands = operands.first(1);
  } else if (op != CellOp::kMultiply && op != CellOp::kAnd) {
    return {};
  }
  std::vector<NodePtr> absorbing;
  std::ranges::copy_if(operands, std::back_inserter(absorbing), &Node::sparse);
  return absorbing;
}

NodePtr RebuildCell(CellOp op, std::vector<NodePtr> operands) {
  if (NodePtr folded = Folded(op, operands)) return folded;
  Node node{.op = op::Cell{op}, .is_number = std::ranges::all_of(operands, &Node::is_number)};
  node.type.shape = {Broadcast(op, operands, true), Broadcast(op, operands, false)};
  node.type.element = CommonElementType(operands);
  node.zero_image = ImageOfZero(op, operands, node.type.element);
  node.operands = std::move(operands);
  if (const std::optional<double> density = SparseDensity(op, node)) {
    node.type.kind = Kind::kSparse;
    node.cells = *density * node.shape().area();
  }
  return Seal(std::move(node));
}

NodePtr MakeCell(CellOp op, std::vector<NodePtr> operands, Environment& environment) {
  Node node = *RebuildCell(op, std::move(operands));
  const auto meet = [&](bool rows, int64_t length) {
    std::vector<Axis> axes;
    axes.reserve(node.operands.size());
    for (const NodePtr& operand : node.operands) axes.push_back({operand.get(), rows});
    return MeetLabels(axes, length, environment);
  };
  node.type.row_labels = meet(true, node.shape().rows);
  node.type.col_labels = meet(false, node.shape().cols);
  return Seal(std::move(node));
}

NodePtr FoldCells(CellOp op, std::span<const NodePtr> operands, Environment& environment) {
  if (operands.size() == 1) return operands.front();
  const size_t half = (operands.size() + 1) / 2;
  return MakeCell(op,
                  {FoldCells(op, operands.first(half), environment),
                   FoldCells(op, operands.subspan(half), environment)},
                  environment);
}

}  // namespace cuboid
