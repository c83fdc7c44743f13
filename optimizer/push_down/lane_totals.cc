#include "optimizer/push_down/lane_totals.h"

#include <algorithm>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/over_cells.h"

namespace cuboid {
namespace {

// The absent cells of dense(X) are all alike, so they are only counted.
class TotalMaker {
 public:
  TotalMaker(const LaneTotal& total, const Source& source, const LaneShape& lanes,
             BindContext& context)
      : matrix_(source.As<Source::Cells>()->matrix),
        lanes_(lanes),
        context_(context),
        has_zeros_(source.As<Source::Cells>()->with_zeros) {
    if (total.argument) {
      is_plain_ = total.tests.empty() && total.argument->As<Formula::Field>() != nullptr;
      values_ = is_plain_ ? matrix_ : OverCells(*total.argument, source);
    }
    if (matrix_->sparse()) mask_ = MakeObserved(matrix_);
    for (const FormulaPtr& condition : total.tests) {
      const NodePtr test = OverCells(*condition, source);
      has_zeros_ = has_zeros_ && AtAbsentCell(*test) != 0;
      mask_ = mask_ ? RebuildCell(CellOp::kAnd, {mask_, test}) : test;
      is_tested_ = true;
    }
  }

  NodePtr Count() {
    if (!has_zeros_) return PickedCount();
    return is_tested_ ? Apply(CellOp::kAdd, PickedCount(), AbsentCount()) : Length();
  }

  NodePtr Sum() {
    NodePtr sum = Added(mask_ && !is_plain_ ? MakeZeroed(values_, mask_, context_) : values_);
    if (!has_zeros_ || AtZero()->As<op::Constant>()->value == 0) return sum;
    return Where(AbsentCount(),
                 Apply(CellOp::kAdd, sum, Apply(CellOp::kMultiply, AbsentCount(), AtZero())), sum);
  }

  NodePtr Extreme(ReduceOp op) {
    NodePtr picked = Reduced(op);
    if (!has_zeros_) return picked;
    const CellOp better = op == ReduceOp::kMin ? CellOp::kLeast : CellOp::kGreatest;
    return Where(AbsentCount(), Where(PickedCount(), Apply(better, picked, AtZero()), AtZero()),
                 picked);
  }

  // With zeros, by the formula of "Updating Formulae and a Pairwise Algorithm for Computing Sample
  // Variances".
  NodePtr Squares() {
    using enum CellOp;
    NodePtr picked = Apply(kMultiply, Reduced(ReduceOp::kVariance), PickedCount());
    if (!has_zeros_) return picked;
    const NodePtr gap = Apply(kSubtract, Reduced(ReduceOp::kMean), AtZero());
    const NodePtr weight = Apply(kDivide, Apply(kMultiply, PickedCount(), AbsentCount()), Count());
    const NodePtr both = Apply(kAdd, picked, Apply(kMultiply, Apply(kMultiply, gap, gap), weight));
    const NodePtr only_zeros = Apply(kSubtract, AtZero(), AtZero());  // which may be NaN
    return Where(AbsentCount(), Where(PickedCount(), both, only_zeros), picked);
  }

 private:
  static NodePtr Apply(CellOp op, const NodePtr& a, const NodePtr& b) {
    return RebuildCell(op, {a, b});
  }
  static NodePtr Where(const NodePtr& count, const NodePtr& if_any, const NodePtr& if_none) {
    return RebuildCell(CellOp::kSelect, {count, if_any, if_none});
  }

  NodePtr AtZero() const { return MakeConstant(is_plain_ ? 0 : AtAbsentCell(*values_)); }

  // Of the cells that are there and pass the tests.
  NodePtr Reduced(ReduceOp op) const {
    const NodePtr cells = mask_ && !is_plain_ ? RebuildKeep(values_, mask_) : values_;
    Node reduce = *RebuildReduce(op, cells, lanes_.axis);
    std::get<op::Reduce>(reduce.op).reduction.stored_only = cells->sparse();
    return FinishNode(std::move(reduce));
  }

  // An indicator's absent cell makes no term, so a NaN stays in its own group.
  NodePtr Added(NodePtr cells) const {
    cells = ValuesOf(cells);
    if (!lanes_.has_groups()) return RebuildSum(cells, lanes_.axis);
    if (lanes_.row_groups) cells = RegroupProduct(lanes_.row_groups, cells, kDouble);
    if (lanes_.col_groups) cells = RegroupProduct(cells, MakeTranspose(lanes_.col_groups), kDouble);
    return MakeConvert(cells, Kind::kDense, kDouble);
  }

  NodePtr StoredCount() const {
    return lanes_.has_groups() ? Added(MakeObserved(matrix_))
                               : RebuildReduce(ReduceOp::kCount, matrix_, lanes_.axis);
  }
  NodePtr PickedCount() const {
    if (is_tested_) return Added(mask_);
    return matrix_->sparse() ? StoredCount() : Length();
  }
  NodePtr AbsentCount() const { return Apply(CellOp::kSubtract, Length(), StoredCount()); }

  // How many places each lane has.
  NodePtr Length() const {
    const auto [rows, cols] = matrix_->shape();
    if (!lanes_.has_groups()) {
      if (lanes_.axis == ReduceAxis::kWhole) return MakeConstant(matrix_->shape().area());
      return MakeConstant(Real(lanes_.axis == ReduceAxis::kRows ? cols : rows));
    }
    const auto sizes = [](const NodePtr& groups, int64_t length) {
      return groups ? RebuildSum(groups, ReduceAxis::kRows)
                    : MakeGenerated({.formula = Generator::Formula::kOnes, .shape = {length, 1}});
    };
    return Apply(CellOp::kMultiply, sizes(lanes_.row_groups, rows),
                 MakeTranspose(sizes(lanes_.col_groups, cols)));
  }

  NodePtr matrix_;
  const LaneShape& lanes_;
  BindContext& context_;
  NodePtr values_;  // the argument, at all places
  NodePtr mask_;    // null if all of those count
  bool has_zeros_;  // that pass the tests
  bool is_tested_ = false;
  bool is_plain_ = false;  // the matrix's own cells, all of them
};

}  // namespace

bool LaneTotal::operator==(const LaneTotal& other) const {
  const auto same = [](const FormulaPtr& a, const FormulaPtr& b) {
    return a == b || AreSame(*a, *b);
  };
  return kind == other.kind && same(argument, other.argument) &&
         std::ranges::equal(tests, other.tests, same);
}

NodePtr TotalsOf(const LaneTotal& total, const Source& source, const LaneShape& lanes,
                 BindContext& context) {
  using enum LaneTotal::Kind;
  TotalMaker maker(total, source, lanes, context);
  if (total.kind == kCount) return maker.Count();
  if (total.kind == kSum) return maker.Sum();
  if (total.kind == kSquares) return maker.Squares();
  return maker.Extreme(total.kind == kMin ? ReduceOp::kMin : ReduceOp::kMax);
}

}  // namespace cuboid
