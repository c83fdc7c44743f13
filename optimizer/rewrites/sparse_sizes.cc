// Term k of A @ B pairs the cells of A's column k with those of B's row k, so counting them gives
// the product's work exactly. The cells that it fills are estimated row by row: t terms that fall
// at random on n places fill n·(1 − exp(−t / n)) of them.

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

// The counts are dense vectors, which must not dwarf the operands.
constexpr double kLongestCounts = 1 << 24;
constexpr double kCountsPerCell = 16;

// As with an indicator of groups: the result is small even if it is full, and to count its terms
// would take about as long as to add them.
bool OnlySumsLanes(const Node& left, const Node& right) {
  constexpr double kLeastShrinkage = 4;
  const auto [fewer, more] = std::minmax(left.cells, right.cells);
  return fewer <= 2 * Real(left.shape().cols) &&
         kLeastShrinkage * Shape{left.shape().rows, right.shape().cols}.area() <= more;
}

bool IsWorthCounting(const Node& left, const Node& right) {
  const Shape result{left.shape().rows, right.shape().cols};
  const auto counts = static_cast<double>(std::max({result.rows, left.shape().cols, result.cols}));
  return left.sparse() && right.sparse() && !OnlySumsLanes(left, right) &&
         std::min(result.area(), left.cells * right.cells) > kFewestCellsCounted &&
         counts <= std::max(kLongestCounts, kCountsPerCell * (left.cells + right.cells));
}

// Whether it is only a view of stored matrices.
bool IsStored(const NodePtr& root) {
  std::set<const Node*> seen;
  for (std::vector pending{root.get()}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node->As<op::Source>() == nullptr && !node->is_view()) return false;
    for (const NodePtr& operand : node->operands) {
      if (seen.insert(operand.get()).second) pending.push_back(operand.get());
    }
  }
  return true;
}

NodePtr Count(const NodePtr& node, ReduceAxis lanes) {
  return RebuildReduce(ReduceOp::kCount, node, lanes);
}

// Both as rows.
struct Counts {
  Counts(const NodePtr& left, const NodePtr& right)
      : left_columns(Count(left, ReduceAxis::kColumns)),
        right_rows(MakeTranspose(Count(right, ReduceAxis::kRows))) {}

  NodePtr terms() const { return Times(left_columns, right_rows); }

  NodePtr left_columns, right_rows;
};

// For each of the operand's lanes, the terms that its cells take part in.
NodePtr TermsByLane(const NodePtr& operand, const NodePtr& partners, ReduceAxis lanes) {
  const NodePtr pattern = RebuildCell(CellOp::kNotEqual, {operand, MakeConstant(0)});
  return RebuildSum(Times(pattern, partners), lanes);
}

// The cells that the lanes fill, if their terms fall on those `crossing` lanes that have any.
NodePtr Filled(const NodePtr& terms, const NodePtr& crossing) {
  const NodePtr places =
      RebuildCell(CellOp::kGreatest, {Count(crossing, ReduceAxis::kWhole), MakeConstant(1)});
  const NodePtr missed =
      RebuildCell(CellOp::kExp,
                  {RebuildCell(CellOp::kNegate, {RebuildCell(CellOp::kDivide, {terms, places})})});
  return Times(places, RebuildSum(RebuildCell(CellOp::kSubtract, {MakeConstant(1), missed}),
                                  ReduceAxis::kWhole));
}

// The cells that the lanes fill at least: the terms of one of a lane's cells never fall together.
NodePtr FewestFilled(const NodePtr& terms, const NodePtr& operand, ReduceAxis lanes) {
  const NodePtr cells = RebuildCell(CellOp::kGreatest, {Count(operand, lanes), MakeConstant(1)});
  return RebuildSum(RebuildCell(CellOp::kDivide, {terms, cells}), ReduceAxis::kWhole);
}

double SkewOf(double terms, const Node& left, const Node& right) {
  return terms * static_cast<double>(left.shape().cols) / (left.cells * right.cells);
}

class Sizer {
 public:
  explicit Sizer(SubqueryRunner& runner) : runner_(runner) {}

  NodePtr Size(const NodePtr& node, const Node& before) {
    Node sized = *node;
    // What was computed ahead for one product is not computed again for its other uses.
    for (NodePtr& operand : sized.operands) {
      if (const auto found = stored_.find(operand); found != stored_.end()) operand = found->second;
    }
    if (node->sparse() && node->As<op::Product>() != nullptr) {
      SizeProduct(sized);
    } else if (node->sparse()) {
      sized.cells *= Growth(sized, before);
    }
    return FinishNode(std::move(sized));
  }

 private:
  // How a sparse node's cells change with the new estimates for its operands.
  static double Growth(const Node& node, const Node& before) {
    const auto driving_cells = [](const Node& any) {
      const auto* cell = any.As<op::Cell>();
      const auto absorbing =
          cell != nullptr ? AbsorbingOperands(cell->op, any.operands) : std::vector<NodePtr>();
      if (!absorbing.empty()) return std::ranges::min(absorbing, {}, &Node::density)->density();
      double cells = 0;
      for (const NodePtr& operand : any.operands) cells += operand->sparse() ? operand->cells : 0;
      return cells;
    };
    return driving_cells(before) > 0 ? driving_cells(node) / driving_cells(before) : 1;
  }

  void SizeProduct(Node& product) {
    auto& operands = product.operands;
    const auto worth_counting = [&] { return IsWorthCounting(*operands[0], *operands[1]); };
    if (worth_counting() && !runner_.only_plans()) {
      for (NodePtr& operand : operands) operand = Stored(operand);
    }
    const NodePtr& left = operands[0];
    const NodePtr& right = operands[1];
    if (!worth_counting() || !IsStored(left) || !IsStored(right)) {
      product.cells = RegroupProduct(left, right, product.type.element)->cells;
      return;
    }
    const Counts counts(left, right);
    const NodePtr terms = counts.terms();
    const NodePtr by_row = TermsByLane(left, counts.right_rows, ReduceAxis::kRows);
    const NodePtr by_column =
        TermsByLane(right, MakeTranspose(counts.left_columns), ReduceAxis::kColumns);
    const std::vector<double> found = runner_.Probe(std::array{
        RebuildSum(terms, ReduceAxis::kWhole),
        RebuildReduce(ReduceOp::kMax, terms, ReduceAxis::kWhole), Filled(by_row, by_column),
        Filled(by_column, by_row), FewestFilled(by_row, left, ReduceAxis::kRows),
        FewestFilled(by_column, right, ReduceAxis::kColumns)});
    product.op = op::Product{.skew = SkewOf(found[0], *left, *right)};
    // The terms of one k all fall on different cells.
    product.cells = std::max({found[1], std::min(found[2], found[3]), found[4], found[5]});
  }

  NodePtr Stored(const NodePtr& node) {
    if (node->As<op::Source>() != nullptr) return node;
    if (StackIsLow()) return OnFreshStack([&] { return Stored(node); });
    NodePtr& stored = stored_[node];
    if (stored) return stored;
    if (!node->is_view()) return stored = MakeSource(runner_.ComputeAhead(node), NameFor(*node));
    Node view = *node;
    for (NodePtr& operand : view.operands) operand = Stored(operand);
    view.cells *= Growth(view, *node);
    return stored = FinishNode(std::move(view));
  }

  SubqueryRunner& runner_;
  std::map<NodePtr, NodePtr> stored_;
};

}  // namespace

std::vector<NodePtr> SizeSparseProducts(std::span<const NodePtr> roots, SubqueryRunner& runner) {
  Sizer sizer(runner);
  return RewriteUp(
      roots, [&](const NodePtr& node, const Node& before) { return sizer.Size(node, before); });
}

std::optional<double> CountTerms(const NodePtr& left, const NodePtr& right,
                                 SubqueryRunner& runner) {
  if (!IsWorthCounting(*left, *right) || !IsStored(left) || !IsStored(right)) return std::nullopt;
  const NodePtr terms = RebuildSum(Counts(left, right).terms(), ReduceAxis::kWhole);
  return runner.Probe({&terms, 1}).front();
}

double MeasureSkew(const NodePtr& left, const NodePtr& right, SubqueryRunner& runner) {
  const std::optional<double> terms = CountTerms(left, right, runner);
  return terms ? SkewOf(*terms, *left, *right) : 1;
}

}  // namespace cuboid
