// The typing rules of the element-wise operators.

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/expr/label_rules.h"
#include "optimizer/expr/selection.h"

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

// A comparison, logic or CASE. Its zeros say "no", and are not worth storing.
bool IsTest(CellOp op) {
  return IsComparison(op) || op == CellOp::kNot || op == CellOp::kAnd || op == CellOp::kOr ||
         op == CellOp::kIsNan || op == CellOp::kIsFinite || op == CellOp::kSelect;
}

// A sparse matrix is a function of itself.
std::optional<Node::ZeroImage> ImageOf(const NodePtr& matrix) {
  if (matrix->zero_image || !matrix->sparse()) return matrix->zero_image;
  return Node::ZeroImage{matrix, 0, /*keeps_cells=*/matrix->As<op::Cell>() == nullptr};
}

// The sparse matrix of which all operands but numbers are functions; else null.
NodePtr SoleSource(std::span<const NodePtr> operands) {
  NodePtr source;
  for (const NodePtr& operand : operands) {
    if (operand->is_number) continue;
    const std::optional<Node::ZeroImage> image = ImageOf(operand);
    if (!image || (source && source != image->source)) return nullptr;
    source = image->source;
  }
  return source;
}

// Set if there is a sole source, and the numbers that matter are known.
std::optional<Node::ZeroImage> ImageOfZero(CellOp op, std::span<const NodePtr> operands,
                                           ElementType element) {
  Node::ZeroImage result{SoleSource(operands), 0, /*keeps_cells=*/!IsTest(op)};
  if (!result.source) return std::nullopt;
  const bool absorbed = !AbsorbingOperands(op, operands).empty();
  std::array<double, 3> values{};
  for (size_t n = 0; n < operands.size(); ++n) {
    if (const std::optional<Node::ZeroImage> image = ImageOf(operands[n])) {
      values[n] = image->value;
      result.keeps_cells = result.keeps_cells && image->keeps_cells;
    } else if (const auto* constant = operands[n]->As<op::Constant>()) {
      values[n] = constant->value;
    } else if (!absorbed) {
      return std::nullopt;
    }
  }
  // Adding zero turns -0 into the 0 that an absent cell is.
  if (!absorbed) result.value = Apply(op, element, values) + 0.0;
  return result;
}

// A leaf in place of a long formula, unless that would be a large dense matrix.
NodePtr Shortened(const NodePtr& formula, BindContext& context) {
  constexpr int kLongestRepeated = 64;
  constexpr double kMostDenseBytes = 16 << 20;
  if (formula->depth <= kLongestRepeated) return formula;
  if (!formula->sparse() && formula->bytes() > kMostDenseBytes) return formula;
  Node leaf = *context.MaterializeNow(formula);
  leaf.zero_image = ImageOf(formula);
  return FinishNode(std::move(leaf));
}

// Whether S > t is sparse depends on t, however t is written. Each number in a chain such as
// x = x - mean(x) reads all that went before it, which must therefore stay short.
void ComputeDecidingNumbers(CellOp op, std::span<NodePtr> operands, BindContext& context) {
  const auto is_unknown = [](const NodePtr& operand) {
    return operand->is_number && operand->As<op::Constant>() == nullptr;
  };
  if (std::ranges::none_of(operands, is_unknown) || !SoleSource(operands) ||
      !AbsorbingOperands(op, operands).empty())
    return;
  for (NodePtr& operand : operands) {
    operand = is_unknown(operand) ? MakeConstant(context.Compute(operand), NameFor(*operand))
                                  : Shortened(operand, context);
  }
}

// The density of the result, if it is sparse.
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

NodePtr Folded(CellOp op, std::span<const NodePtr> operands) {
  std::array<double, 3> values{};
  for (size_t n = 0; n < operands.size(); ++n) {
    const auto* constant = operands[n]->As<op::Constant>();
    if (constant == nullptr) return nullptr;
    values[n] = constant->value;
  }
  return MakeConstant(ApplyCellOp(op, values[0], values[1], values[2]));
}

NodePtr RebuildCell(CellOp op, std::vector<NodePtr> operands) {
  if (NodePtr folded = Folded(op, operands)) return folded;
  Node node{.op = op::Cell{op}, .is_number = std::ranges::all_of(operands, &Node::is_number)};
  node.type.shape = {Broadcast(op, operands, true), Broadcast(op, operands, false)};
  node.type.element = CommonElementType(operands);
  node.zero_image = ImageOfZero(op, operands, node.type.element);
  for (NodePtr& operand : operands) operand = ValuesOf(operand);
  node.operands = std::move(operands);
  if (const std::optional<double> density = SparseDensity(op, node)) {
    node.type.kind = Kind::kSparse;
    node.cells = *density * node.shape().area();
  }
  return FinishNode(std::move(node));
}

NodePtr MakeCell(CellOp op, std::vector<NodePtr> operands, BindContext& context) {
  ComputeDecidingNumbers(op, operands, context);
  Node node = *RebuildCell(op, std::move(operands));
  const auto meet = [&](bool rows, int64_t length) {
    std::vector<Axis> axes;
    axes.reserve(node.operands.size());
    for (const NodePtr& operand : node.operands) axes.push_back({operand.get(), rows});
    return MeetLabels(axes, length, context);
  };
  node.type.row_labels = meet(true, node.shape().rows);
  node.type.col_labels = meet(false, node.shape().cols);
  NodePtr cells = FinishNode(std::move(node));
  const std::optional<Node::ZeroImage>& image = cells->zero_image;
  if (!cells->sparse() || !image || !image->keeps_cells) return cells;
  return FinishNode({.op = op::Keep{.implied = true},
                     .operands = {cells, MakeObserved(image->source)},
                     .type = cells->type,
                     .cells = image->source->cells,
                     .zero_image = image});
}

NodePtr FoldCells(CellOp op, std::span<const NodePtr> operands, BindContext& context) {
  if (operands.size() == 1) return operands.front();
  const size_t half = (operands.size() + 1) / 2;
  return MakeCell(op,
                  {FoldCells(op, operands.first(half), context),
                   FoldCells(op, operands.subspan(half), context)},
                  context);
}

}  // namespace cuboid
