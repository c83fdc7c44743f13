#include "optimizer/expr/algebra.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/label_rules.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

// Operands that lose their last owner wait in a list, where a destructor would recurse into them.
void Destroy(const Node* node) {
  thread_local std::vector<const Node*>* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->push_back(node);
    return;
  }
  std::vector<const Node*> list;
  waiting = &list;
  delete node;
  while (!list.empty()) {
    const Node* next = list.back();
    list.pop_back();
    delete next;
  }
  waiting = nullptr;
}

std::string ProductHint(const NodePtr& left, const NodePtr& right) {
  const auto fits = [](const NodePtr& a, const NodePtr& b) {
    return Describe(*RegroupProduct(a, b, ElementType::kFloat64)) + " fits";
  };
  if (left->is_number || right->is_number) return "use * to scale by a number";
  if (left->shape().rows == right->shape().rows) return fits(MakeTranspose(left), right);
  if (left->shape().cols == right->shape().cols) return fits(left, MakeTranspose(right));
  if (left->shape().rows == right->shape().cols) return fits(right, left);
  return AlignHint({left.get(), false}, {right.get(), true});
}

}  // namespace

NodePtr FinishNode(Node node) {
  node.depth = 0;
  for (const NodePtr& operand : node.operands) {
    node.depth = std::max(node.depth, operand->depth + 1);
  }
  const double area = node.shape().area();
  node.cells = node.sparse() ? std::min(node.cells, area) : area;
  return {new Node(std::move(node)), Destroy};
}

ElementType CommonElementType(std::span<const NodePtr> operands) {
  ElementType common = ElementType::kFloat64;
  for (const NodePtr& operand : operands) {
    if (operand->is_number) continue;
    common = operand->type.element;
    if (common == ElementType::kFloat64) break;
  }
  return common;
}

NodePtr MakeSource(MatrixPtr matrix, std::string name) {
  Node node{.type = matrix->type, .cells = matrix->cells()};
  node.op = op::Source{std::move(matrix), std::move(name)};
  return FinishNode(std::move(node));
}

NodePtr MakeConstant(double value, std::string name) {
  return FinishNode(
      {.op = op::Constant{value, std::move(name)}, .type = {{1, 1}}, .is_number = true});
}

NodePtr MakeGenerated(Generator generator, LabelSetPtr row_labels, LabelSetPtr col_labels) {
  const Shape shape = generator.shape;
  Node node{.type = {shape, generator.kind(), generator.type, std::move(row_labels),
                     std::move(col_labels)}};
  if (generator.formula == Generator::Formula::kEye) node.cells = static_cast<double>(shape.rows);
  if (generator.formula == Generator::Formula::kSparseUniform) {
    node.cells = generator.density * shape.area();
  }
  node.op = op::Generate{std::move(generator)};
  return FinishNode(std::move(node));
}

double EstimateProductCells(Shape result, int64_t inner, double left_density,
                            double right_density) {
  if (inner == 0) return 0;
  const double log_missed = static_cast<double>(inner) * std::log1p(-left_density * right_density);
  return -std::expm1(log_missed) * result.area();
}

NodePtr RegroupProduct(const NodePtr& left, const NodePtr& right, ElementType element) {
  const Shape shape{left->shape().rows, right->shape().cols};
  const Kind kind = left->sparse() && right->sparse() ? Kind::kSparse : Kind::kDense;
  return FinishNode({.op = op::Product{},
                     .operands = {left, right},
                     .type = {shape, kind, element, left->type.row_labels, right->type.col_labels},
                     .cells = EstimateProductCells(shape, left->shape().cols, left->density(),
                                                   right->density())});
}

NodePtr MakeProduct(const NodePtr& left, const NodePtr& right, BindContext& context) {
  const int64_t inner = left->shape().cols;
  if (inner != right->shape().rows) {
    throw Error(ErrorCode::kShape,
                Format("cannot multiply {} by {}: {} against {}", DescribeWithShape(*left),
                       DescribeWithShape(*right), Counted(inner, "column"),
                       Counted(right->shape().rows, "row")),
                ProductHint(left, right));
  }
  MeetLabels(std::array{Axis{left.get(), false}, Axis{right.get(), true}}, inner, context);
  return RegroupProduct(ValuesOf(left), ValuesOf(right),
                        CommonElementType(std::array{left, right}));
}

NodePtr MakeDistances(const NodePtr& left, const NodePtr& right, const NodePtr& cells,
                      BindContext& context) {
  const int64_t width = left->shape().cols;
  const Shape shape{left->shape().rows, right->shape().rows};
  const auto refuse = [&](ErrorCode code, const std::string& cause) {
    return Error(code, Format("cannot compare the rows of {} with those of {}: {}",
                              DescribeWithShape(*left), DescribeWithShape(*right), cause));
  };
  if (width != right->shape().cols) throw refuse(ErrorCode::kShape, "they differ in length");
  if (width == 0) throw refuse(ErrorCode::kShape, "they have no columns");
  if (width > kMaxBlockSide) throw refuse(ErrorCode::kLimit, "they have over 2^30 columns");
  if (cells && cells->shape() != shape)
    throw refuse(ErrorCode::kShape, Format("the mask {} does not fit", DescribeWithShape(*cells)));
  MeetLabels(std::array{Axis{left.get(), false}, Axis{right.get(), false}}, width, context);
  const Kind kind = left->sparse() || right->sparse() ? Kind::kSparse : Kind::kDense;
  const auto side = [&](const NodePtr& node) {
    return MakeConvert(node, kind, node->type.element);
  };
  Node node{.op = op::Distances{},
            .operands = {side(left), side(right)},
            .type = {shape, Kind::kDense, CommonElementType(std::array{left, right}),
                     left->type.row_labels, right->type.row_labels},
            .cells = shape.area()};
  if (!cells) return FinishNode(std::move(node));
  node.operands.push_back(MakeConvert(cells, Kind::kSparse, cells->type.element));
  node.cells = node.operands.back()->cells;
  node.type.kind = Kind::kSparse;
  node.type.row_labels =
      MeetLabels(std::array{Axis{left.get(), true}, Axis{cells.get(), true}}, shape.rows, context);
  node.type.col_labels = MeetLabels(std::array{Axis{right.get(), true}, Axis{cells.get(), false}},
                                    shape.cols, context);
  return FinishNode(std::move(node));
}

NodePtr MakeTranspose(const NodePtr& operand) {
  if (operand->is_number) return operand;
  if (operand->As<op::Transpose>() != nullptr) return operand->operands[0];
  const MatrixType& type = operand->type;
  return FinishNode(
      {.op = op::Transpose{},
       .operands = {operand},
       .type = {type.shape.Transposed(), type.kind, type.element, type.col_labels, type.row_labels},
       .cells = operand->cells});
}

NodePtr MakeSlice(const NodePtr& operand, const Region& window, BindContext& context) {
  if (window == Region::Of(operand->shape()) && !operand->is_number) return operand;
  return FinishNode({.op = op::Slice{window},
                     .operands = {operand},
                     .type = {window.shape(), operand->type.kind, operand->type.element,
                              SliceLabels({operand.get(), true}, window.rows, context),
                              SliceLabels({operand.get(), false}, window.cols, context)},
                     .cells = operand->density() * window.shape().area()});
}

NodePtr MakeStack(bool horizontal, std::vector<NodePtr> parts, BindContext& context) {
  std::vector<Axis> shared;
  std::vector<Axis> stacked;
  int64_t length = 0;
  double cells = 0;
  for (const NodePtr& part : parts) {
    shared.push_back({part.get(), horizontal});
    stacked.push_back({part.get(), !horizontal});
    if (shared.back().length() != shared.front().length()) {
      const char* noun = shared.front().noun();
      throw Error(ErrorCode::kShape,
                  Format("cannot stack {} and {}: {} against {}", DescribeWithShape(*parts[0]),
                         DescribeWithShape(*part), Counted(shared.front().length(), noun),
                         Counted(shared.back().length(), noun)));
    }
    if (stacked.back().length() > kMaxAxisLength - length) {
      throw Error(ErrorCode::kLimit, "the stack would be longer than 2^62");
    }
    length += stacked.back().length();
    cells += part->cells;
  }
  MatrixType type{{shared.front().length(), length},
                  std::ranges::all_of(parts, &Node::sparse) ? Kind::kSparse : Kind::kDense,
                  CommonElementType(parts),
                  MeetLabels(shared, shared.front().length(), context),
                  ConcatenateLabels(stacked, context)};
  if (!horizontal) {
    type.shape = type.shape.Transposed();
    std::swap(type.row_labels, type.col_labels);
  }
  return FinishNode(
      {.op = op::Stack{horizontal}, .operands = std::move(parts), .type = type, .cells = cells});
}

NodePtr MakeConvert(const NodePtr& operand, Kind kind, ElementType element) {
  MatrixType type = operand->type;
  if (kind == type.kind && element == type.element) return operand;
  type.kind = kind;
  type.element = element;
  return FinishNode(
      {.op = op::Convert{}, .operands = {operand}, .type = type, .cells = operand->cells});
}

NodePtr MakeReduce(const NodePtr& operand, Reduction reduction, const NodePtr& mask,
                   BindContext& context) {
  NodePtr input = reduction.op == ReduceOp::kCount ? operand : ValuesOf(operand);
  const bool zeros_add_nothing = reduction.op == ReduceOp::kSum || reduction.op == ReduceOp::kNorm;
  if (mask) input = (zeros_add_nothing ? MakeZeroed : MakeKeep)(input, mask, context);
  reduction.shape = input->shape();
  reduction.stored_only = mask != nullptr;
  MatrixType type{{1, 1}};
  if (reduction.lanes == ReduceAxis::kRows) {
    type = {.shape = {input->shape().rows, 1}, .row_labels = input->type.row_labels};
  } else if (reduction.lanes == ReduceAxis::kColumns) {
    type = {.shape = {1, input->shape().cols}, .col_labels = input->type.col_labels};
  }
  // Positions and counts need all the digits of a float64.
  const bool is_number = reduction.lanes == ReduceAxis::kWhole;
  if (!is_number && reduction.op < ReduceOp::kArgMin) type.element = input->type.element;
  return FinishNode(
      {.op = op::Reduce{reduction}, .operands = {input}, .type = type, .is_number = is_number});
}

NodePtr MakeOnDiagonal(const NodePtr& operand, int64_t n, const LabelSetPtr& labels,
                       BindContext& context) {
  const Generator eye{
      .formula = Generator::Formula::kEye, .shape = {n, n}, .type = operand->type.element};
  return MakeCell(CellOp::kMultiply, {MakeGenerated(eye, labels, labels), operand}, context);
}

NodePtr MakeDiagonalOf(const NodePtr& matrix, BindContext& context, ReduceAxis lanes) {
  const int64_t n = std::min(matrix->shape().rows, matrix->shape().cols);
  const NodePtr square = MakeSlice(matrix, Region::Of({n, n}), context);
  return MakeReduce(MakeOnDiagonal(square, n, nullptr, context), {ReduceOp::kSum, lanes}, nullptr,
                    context);
}

NodePtr RebuildReduce(ReduceOp op, const NodePtr& operand, ReduceAxis lanes, ElementType element) {
  const Shape shape = operand->shape();
  return FinishNode({.op = op::Reduce{{op, lanes, shape}},
                     .operands = {operand},
                     .type = {{lanes == ReduceAxis::kRows ? shape.rows : 1,
                               lanes == ReduceAxis::kColumns ? shape.cols : 1},
                              Kind::kDense,
                              element},
                     .is_number = lanes == ReduceAxis::kWhole});
}

NodePtr MakeScan(const NodePtr& operand, ReduceAxis lanes, const NodePtr& mask,
                 BindContext& context) {
  const NodePtr input = mask ? MakeZeroed(operand, mask, context) : operand;
  MatrixType type = input->type;
  type.kind = Kind::kDense;
  return FinishNode({.op = op::Scan{lanes}, .operands = {input}, .type = type});
}

}  // namespace cuboid
