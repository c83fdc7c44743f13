#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/over_cells.h"
#include "optimizer/push_down/rules.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

using Cells = Source::Cells;

// Its result is the same however often each row is there.
bool IgnoresRepeats(const Formula& aggregate) {
  const auto* call = aggregate.As<Formula::Call>();
  return aggregate.is_aggregate() && (call->distinct || call->function->picks_value);
}

// Turns the aggregates of cells into aggregates of their lanes' totals.
class Totals {
 public:
  Totals(const Source& source, ReduceAxis axis, BindContext& context)
      : source_(source), matrix_(source.As<Cells>()->matrix), axis_(axis), context_(context) {}

  // Null if there is none.
  FormulaPtr Merge(const Formula& aggregate) {
    const auto* call = aggregate.As<Formula::Call>();
    if (call == nullptr || call->distinct || aggregate.operands.size() != call->arguments)
      return nullptr;
    const std::string_view name = call->function->name;
    const size_t at = aggregate.position;
    if (name == "count" && call->arguments == 0) return MergedCount(at);
    if (call->arguments != 1) return nullptr;
    const Formula& argument = *aggregate.operands[0];
    const NodePtr cells = argument.Reads(source_.id) ? OverCells(argument, source_) : nullptr;
    if (!cells || argument.type != Column::Type::kNumber) return nullptr;
    if (name == "count") return MergedCount(at);
    if (name == "min" || name == "max") {
      return MakeCall(name, {Reduced(name == "min" ? ReduceOp::kMin : ReduceOp::kMax, cells)}, at);
    }
    if (name != "sum" && name != "avg") return nullptr;
    FormulaPtr sum = MakeCall("sum", {Reduced(ReduceOp::kSum, cells)}, at);
    if (name == "sum") return sum;
    return MakeFormula(Formula::Apply{CellOp::kDivide},
                       {sum, ConvertedTo(MergedCount(at), Column::Type::kNumber, true)},
                       Column::Type::kNumber, at);
  }

  // A lane without cells has no row.
  FormulaPtr HasCells() {
    return MakeFormula(Formula::Apply{CellOp::kGreater}, {Count(), ConstantFormula(int64_t{0}, 0)},
                       Column::Type::kBoolean, 0);
  }

  std::vector<NodePtr> TakeVectors() && { return std::move(vectors_); }

 private:
  FormulaPtr FieldFor(NodePtr vector) {
    vectors_.push_back(std::move(vector));
    return FieldFormula(source_.Field(vectors_.size()), Column::Type::kNumber);
  }

  FormulaPtr Reduced(ReduceOp op, const NodePtr& cells) {
    Node reduce = *MakeReduce(cells, {op, axis_},
                              matrix_->sparse() ? MakeObserved(matrix_) : nullptr, context_);
    reduce.type.element = ElementType::kFloat64;
    return FieldFor(FinishNode(std::move(reduce)));
  }

  // Of a lane's cells.
  FormulaPtr Count() {
    if (count_) return count_;
    if (matrix_->sparse()) {
      return count_ = ConvertedTo(FieldFor(RebuildReduce(ReduceOp::kCount, matrix_, axis_)),
                                  Column::Type::kInteger, /*may_round=*/true);
    }
    const auto [rows, cols] = matrix_->shape();
    if (axis_ != ReduceAxis::kWhole)
      return count_ = ConstantFormula(axis_ == ReduceAxis::kRows ? cols : rows, 0);
    if (matrix_->shape().area() <= static_cast<double>(kMaxAxisLength))
      return count_ = ConstantFormula(rows * cols, 0);
    throw Error(ErrorCode::kLimit,
                Format("{} has too many cells to count", DescribeWithShape(*matrix_)));
  }

  FormulaPtr MergedCount(size_t position) {
    return MakeFormula(
        Formula::Apply{CellOp::kCoalesce},
        {MakeCall("sum", {Count()}, position), ConstantFormula(int64_t{0}, position)},
        Column::Type::kInteger, position);
  }

  const Source& source_;
  NodePtr matrix_;
  ReduceAxis axis_;
  BindContext& context_;
  std::vector<NodePtr> vectors_;
  FormulaPtr count_;
};

// An aggregate that can stay as it is, since it sees each lane once as well as often.
bool CanStay(const Formula& aggregate, const Source& source) {
  return IgnoresRepeats(aggregate) &&
         !std::ranges::binary_search(aggregate.reads, source.Field(Cells::kValue));
}

// The lanes that the query tells apart, unless it does single cells.
std::optional<ReduceAxis> LanesOf(const Query& query, const Source& source) {
  std::set<size_t> columns;
  const auto note = [&](const FormulaPtr& formula) {
    for (const Formula::Field field : formula->reads) {
      if (field.source == source.id) columns.insert(field.column);
    }
  };
  for (const Source& any : query.sources) std::ranges::for_each(any.on, note);
  std::ranges::for_each(query.filters, note);
  std::ranges::for_each(query.grouping->keys, note);
  for (const FormulaPtr& aggregate : query.grouping->aggregates) {
    if (CanStay(*aggregate, source)) note(aggregate);
  }
  const Node& matrix = *source.As<Cells>()->matrix;
  if (columns.empty()) return ReduceAxis::kWhole;
  if (columns == std::set{Cells::kRow} && IsWorthVisiting(matrix.shape().rows, matrix))
    return ReduceAxis::kRows;
  if (columns == std::set{Cells::kCol} && IsWorthVisiting(matrix.shape().cols, matrix))
    return ReduceAxis::kColumns;
  return std::nullopt;
}

}  // namespace

void PushDownAggregates(Query& query, Source& source, BindContext& context) {
  const Cells cells = *source.As<Cells>();
  if (!query.grouping || cells.matrix->shape().empty()) return;
  const std::optional<ReduceAxis> axis = LanesOf(query, source);
  if (!axis) return;
  Totals totals(source, *axis, context);
  std::vector<FormulaPtr> merges;
  for (const FormulaPtr& aggregate : query.grouping->aggregates) {
    const bool stays = CanStay(*aggregate, source);
    merges.push_back(stays ? nullptr : totals.Merge(*aggregate));
    if (!stays && !merges.back()) return;
  }

  const bool by_row = *axis == ReduceAxis::kRows;
  const Formula::Field lane = source.Field(by_row ? Cells::kRow : Cells::kCol);
  const FormulaPtr position = FieldFormula(source.Field(0), Column::Type::kInteger);
  ForEachFormula(query, [&](FormulaPtr& formula) {
    formula = Substituted(formula, [&](const FormulaPtr& part) {
      return !part->Reads(source.id) ? part : part->IsField(lane) ? position : nullptr;
    });
  });
  for (size_t n = 0; n < merges.size(); ++n) {
    if (merges[n]) query.grouping->aggregates[n] = merges[n];
  }
  query.filters.push_back(totals.HasCells());
  source.form =
      Source::Lanes{Reduction{.lanes = *axis}.LanesOf(Region::Of(cells.matrix->shape())).size(),
                    by_row ? cells.rows : cells.cols, std::move(totals).TakeVectors()};
}

}  // namespace cuboid
