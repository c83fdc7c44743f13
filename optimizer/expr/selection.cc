#include "optimizer/expr/selection.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/data/cell_list.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

// The type of a sparse selection from the operand, with the labels that a mask adds.
MatrixType UnderMask(const Node& operand, const Node& mask, BindContext& context) {
  const Shape shape = operand.shape();
  const auto spreads = [](int64_t length, int64_t over) { return length == over || length == 1; };
  if (!spreads(mask.shape().rows, shape.rows) || !spreads(mask.shape().cols, shape.cols)) {
    throw Error(ErrorCode::kShape, Format("the mask {} does not fit {}", DescribeWithShape(mask),
                                          DescribeWithShape(operand)));
  }
  const auto meet = [&](bool rows, int64_t length) {
    return MeetLabels(std::array{Axis{&operand, rows}, Axis{&mask, rows}}, length, context);
  };
  return {shape, Kind::kSparse, operand.type.element, meet(true, shape.rows),
          meet(false, shape.cols)};
}

MatrixType SparseLike(const Node& operand) {
  MatrixType type = operand.type;
  type.kind = Kind::kSparse;
  return type;
}

NodePtr Retyped(const NodePtr& operand, MatrixType type) {
  Node node = *operand;
  node.type = std::move(type);
  return FinishNode(std::move(node));
}

NodePtr WithAxisLabels(const NodePtr& operand, bool rows, LabelSetPtr labels) {
  return rows ? WithLabels(operand, std::move(labels), operand->type.col_labels)
              : WithLabels(operand, operand->type.row_labels, std::move(labels));
}

// The same values as a sparse matrix, if the node is only a view of dense(S); else null.
NodePtr BeforeDensifying(const NodePtr& node) {
  if (StackIsLow()) return OnFreshStack([&] { return BeforeDensifying(node); });
  if (node->sparse()) return node;
  const bool converts = node->As<op::Convert>() != nullptr;
  if (!converts && !(node->is_view() && node->operands.size() == 1)) return nullptr;
  const NodePtr sparse = BeforeDensifying(node->operands[0]);
  if (!sparse) return nullptr;
  if (converts) return MakeConvert(sparse, Kind::kSparse, node->type.element);
  return FinishNode({.op = node->op,
                     .operands = {sparse},
                     .type = SparseLike(*node),
                     .cells = sparse->density() * node->shape().area()});
}

}  // namespace

NodePtr WithLabels(const NodePtr& operand, LabelSetPtr rows, LabelSetPtr cols) {
  if (rows == operand->type.row_labels && cols == operand->type.col_labels) return operand;
  // Two transposes cancel, so the labels have to be beneath this one.
  if (operand->As<op::Transpose>() != nullptr) {
    return MakeTranspose(WithLabels(operand->operands[0], std::move(cols), std::move(rows)));
  }
  const MatrixType type{operand->shape(), operand->type.kind, operand->type.element,
                        std::move(rows), std::move(cols)};
  if (!operand->is_number) return Retyped(operand, type);
  return FinishNode({.op = op::Slice{Region::Of({1, 1})}, .operands = {operand}, .type = type});
}

NodePtr MakeObserved(const NodePtr& operand) {
  if (operand->As<op::Observe>() != nullptr) return operand;
  const MatrixType type = SparseLike(*operand);
  if (operand->sparse()) {
    return FinishNode(
        {.op = op::Observe{}, .operands = {operand}, .type = type, .cells = operand->cells});
  }
  const NodePtr known = RebuildCell(CellOp::kNot, {RebuildCell(CellOp::kIsNan, {operand})});
  return Retyped(MakeConvert(known, Kind::kSparse, type.element), type);
}

NodePtr ValuesOf(const NodePtr& node) {
  if (!node->is_implied_keep()) return node;
  return WithLabels(node->operands[0], node->type.row_labels, node->type.col_labels);
}

NodePtr RebuildKeep(const NodePtr& operand, const NodePtr& mask) {
  const NodePtr sparse = BeforeDensifying(operand);
  return FinishNode({.op = op::Keep{},
                     .operands = {ValuesOf(sparse ? sparse : operand), ValuesOf(mask)},
                     .type = SparseLike(*operand),
                     .cells = mask->cells});
}

NodePtr MakeKeep(const NodePtr& operand, const NodePtr& mask, BindContext& context) {
  const MatrixType type = UnderMask(*operand, *mask, context);
  if (mask->shape() == type.shape) return Retyped(RebuildKeep(operand, mask), type);
  const NodePtr ones = MakeGenerated({.formula = Generator::Formula::kOnes, .shape = type.shape});
  return Retyped(RebuildKeep(operand, RebuildCell(CellOp::kMultiply, {mask, ones})), type);
}

NodePtr MakeKeepStored(const NodePtr& operand, const NodePtr& mask, BindContext& context) {
  if (!operand->sparse()) return MakeKeep(operand, mask, context);
  const MatrixType type = UnderMask(*operand, *mask, context);
  // In the mask's element type, so that the mask is computed at these cells alone.
  const NodePtr stored = MakeConvert(MakeObserved(operand), Kind::kSparse,
                                     mask->is_number ? operand->type.element : mask->type.element);
  return Retyped(RebuildKeep(operand, RebuildCell(CellOp::kAnd, {stored, mask})), type);
}

NodePtr MakeTop(const NodePtr& operand, Ranking ranking, const NodePtr& exclude,
                BindContext& context) {
  Node node{.op = op::Top{ranking},
            .operands = {operand},
            .type = exclude ? UnderMask(*operand, *exclude, context) : SparseLike(*operand),
            .cells = std::min(operand->cells, Shape{operand->shape().rows, ranking.count}.area())};
  if (exclude) node.operands.push_back(exclude);
  return FinishNode(std::move(node));
}

NodePtr MakeMoved(const NodePtr& operand, bool rows, std::span<const Move> moves, int64_t length,
                  BindContext& context) {
  const bool complete = std::ssize(moves) == length;
  const int64_t shift = moves.empty() ? 0 : moves[0].from - moves[0].to;
  if (complete &&
      std::ranges::all_of(moves, [&](Move move) { return move.from - move.to == shift; })) {
    Region window = Region::Of(operand->shape());
    (rows ? window.rows : window.cols) = {shift, shift + length};
    return MakeSlice(WithAxisLabels(operand, rows, nullptr), window, context);
  }
  std::vector<Cell> ones;
  ones.reserve(moves.size());
  for (const auto [to, from] : moves) ones.push_back({to, from, 1});
  CellList picks({length, Axis{operand.get(), rows}.length()}, std::move(ones));

  Node node{.op = op::Take{rows, complete},
            .operands = {operand, MakeSource(context.Upload(picks), "positions")},
            .type = operand->type};
  (rows ? node.type.shape.rows : node.type.shape.cols) = length;
  (rows ? node.type.row_labels : node.type.col_labels) = nullptr;
  node.cells =
      operand->density() * Shape{std::ssize(moves), Axis{operand.get(), !rows}.length()}.area();
  return FinishNode(std::move(node));
}

NodePtr MakeTake(const NodePtr& operand, bool rows, std::span<const int64_t> positions,
                 BindContext& context) {
  std::vector<Move> moves;
  moves.reserve(positions.size());
  for (const int64_t from : positions) moves.push_back({std::ssize(moves), from});
  NodePtr taken = MakeMoved(operand, rows, moves, std::ssize(moves), context);
  const LabelSetPtr& labels = Axis{operand.get(), rows}.labels();
  if (!labels) return taken;
  const std::optional<Labels> kept = context.FetchLabels(*labels)->Take(positions);
  return kept ? WithAxisLabels(taken, rows, context.StoreLabels(*kept)) : taken;
}

NodePtr MakeOverwritten(const NodePtr& base, const NodePtr& patch) {
  const NodePtr values = MakeConvert(patch, Kind::kSparse, base->type.element);
  const NodePtr marks = MakeObserved(values);
  NodePtr merged = RebuildCell(CellOp::kSelect, {marks, values, base});
  if (!base->sparse()) return merged;
  return RebuildKeep(merged, RebuildCell(CellOp::kAdd, {marks, MakeObserved(base)}));
}

NodePtr MakeErased(const NodePtr& base, const NodePtr& patch) {
  const NodePtr marks = MakeObserved(MakeConvert(patch, Kind::kSparse, base->type.element));
  if (base->sparse()) {
    const NodePtr stored = MakeObserved(base);
    const NodePtr spared = RebuildCell(CellOp::kAnd, {stored, RebuildCell(CellOp::kNot, {marks})});
    return WithoutLabels(RebuildKeep(base, spared));
  }
  return RebuildCell(CellOp::kSelect,
                     {marks, MakeConstant(std::numeric_limits<double>::quiet_NaN()), base});
}

}  // namespace cuboid
