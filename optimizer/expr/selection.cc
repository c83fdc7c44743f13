#include "optimizer/expr/selection.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/check.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/data/cell_walk.h"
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

// A sparse matrix with a 1 at (to, from) for each move. They ascend by `to`.
class PickMatrix final : public MatrixSource {
 public:
  PickMatrix(Shape shape, std::span<const Move> moves)
      : moves_(moves),
        header_{.shape = shape,
                .kind = Kind::kSparse,
                .type = ElementType::kFloat32,
                .stored_cells = std::ssize(moves)} {}

  const MatrixHeader& header() const override { return header_; }
  void ReadRegion(const Region& /*region*/, std::span<double> /*values*/) override {
    CheckFailed("the matrix is dense");
  }
  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    std::array<Cell, 1024> batch;
    for (size_t first = 0; first < moves_.size(); first += batch.size()) {
      const size_t count = std::min(batch.size(), moves_.size() - first);
      for (size_t n = 0; n < count; ++n)
        batch[n] = {moves_[first + n].to, moves_[first + n].from, 1};
      consume(std::span(batch).first(count));
    }
  }

 private:
  std::span<const Move> moves_;
  MatrixHeader header_;
};

// At least as many as go to the origin that is picked most.
int64_t MostRepeats(std::span<const Move> moves) {
  std::vector<int64_t> counts(PowerOfTwoAtLeast(std::ssize(moves)));
  for (const Move move : moves) ++counts[move.from & (std::ssize(counts) - 1)];
  return std::ranges::max(counts);
}

// Of a take from a sparse operand, supposing that the picks are as full as the rest. Where full
// ones could repeat so often that a tile would not fit, they are counted instead.
double TakenCells(const Node& take, std::span<const Move> moves, BindContext& context) {
  const bool rows = take.As<op::Take>()->rows;
  const NodePtr& operand = take.operands[0];
  const double estimate =
      operand->density() * Shape{std::ssize(moves), Axis{operand.get(), !rows}.length()}.area();
  const auto repeats = [](Move a, Move b) { return a.from >= b.from; };
  if (!operand->sparse() || std::ranges::adjacent_find(moves, repeats) == moves.end() ||
      Real(MostRepeats(moves)) * operand->bytes() <=
          context.Resources().cluster.tile_memory_bytes())
    return estimate;
  const NodePtr stored = MakeObserved(rows ? operand : MakeTranspose(operand));
  return context.Compute(
      RebuildSum(RegroupProduct(take.operands[1], stored, kDouble), ReduceAxis::kWhole));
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

NodePtr MakeZeroed(const NodePtr& operand, const NodePtr& mask, BindContext& context) {
  const bool widens = CommonElementType(std::array{operand, mask}) != operand->type.element;
  if (mask->sparse() || operand->is_number || widens || BeforeDensifying(operand) ||
      BeforeDensifying(mask))
    return MakeKeep(operand, mask, context);
  MatrixType type = UnderMask(*operand, *mask, context);
  const NodePtr zeroed = RebuildCell(CellOp::kSelect, {mask, operand, MakeConstant(0)});
  type.kind = zeroed->type.kind;
  return Retyped(zeroed, type);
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
  if (!std::ranges::is_sorted(moves, {}, &Move::to)) {
    std::vector<Move> sorted(moves.begin(), moves.end());
    std::ranges::sort(sorted, {}, &Move::to);
    return MakeMoved(operand, rows, sorted, length, context);
  }
  const int64_t old_length = Axis{operand.get(), rows}.length();
  PickMatrix picks({length, old_length}, moves);
  // A small operand is read whole, and then a loop's plan serves for other positions too.
  constexpr double kSmallBytes = 1 << 20;
  const Reach reach = operand->bytes() > kSmallBytes ? Reach(moves, old_length, length) : Reach();

  Node node{.op = op::Take{rows, complete, reach},
            .operands = {operand, MakeSource(context.Upload(picks), "positions")},
            .type = operand->type};
  (rows ? node.type.shape.rows : node.type.shape.cols) = length;
  (rows ? node.type.row_labels : node.type.col_labels) = nullptr;
  node.cells = TakenCells(node, moves, context);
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
  const std::optional<Labels> kept = context.OpenLabels(labels).Take(positions);
  return kept ? WithAxisLabels(taken, rows, context.StoreLabels(*kept)) : taken;
}

std::vector<int64_t> NonZeroPositions(const NodePtr& vector, BindContext& context) {
  std::vector<int64_t> positions;
  size_t count = 0;
  WalkCells(*context.Download(WithoutLabels(vector)), [&](const Cell& cell) {
    // Each is written, and the next may replace it: a branch on a mask is seldom predicted.
    if (count == positions.size()) positions.resize(2 * count + 1);
    positions[count] = cell.row + cell.col;
    count += cell.value != 0 ? 1 : 0;
  });
  positions.resize(count);
  return positions;
}

NodePtr MakeReshape(const NodePtr& operand, Shape shape) {
  NodePtr cells = WithoutLabels(operand);
  if (shape == operand->shape() && !operand->is_number) return cells;
  if (shape == operand->shape().Transposed() && std::min(shape.rows, shape.cols) == 1 &&
      !operand->is_number)
    return MakeTranspose(cells);
  return FinishNode({.op = op::Reshape{},
                     .operands = {std::move(cells)},
                     .type = {shape, operand->type.kind, operand->type.element},
                     .cells = operand->cells});
}

NodePtr MakeDiagonals(const NodePtr& operand, Range kept) {
  return FinishNode({.op = op::Diagonals{kept},
                     .operands = {operand},
                     .type = operand->type,
                     .cells = operand->cells});
}

NodePtr MakePatched(const NodePtr& base, const NodePtr& patch, bool erases) {
  const double cells = base->cells + (erases ? 0 : patch->cells);
  return FinishNode({.op = op::Patch{erases},
                     .operands = {base, MakeConvert(patch, Kind::kSparse, base->type.element)},
                     .type = {base->shape(), base->type.kind, base->type.element},
                     .cells = std::min(cells, base->shape().area())});
}

}  // namespace cuboid
