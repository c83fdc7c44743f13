// As in "Eager Aggregation and Lazy Aggregation".

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/push_down/axis_groups.h"
#include "optimizer/push_down/over_cells.h"
#include "optimizer/push_down/rules.h"
#include "optimizer/push_down/run_ahead.h"
#include "optimizer/push_down/total_merger.h"
#include "optimizer/push_down/work.h"
#include "optimizer/query/coercion.h"

namespace cuboid {
namespace {

using Cells = Source::Cells;

bool Uses(const Query& query, Formula::Field field) {
  return AnyFormula(query, [&](const Formula& formula) { return ReadsField(formula, field); });
}

// For a query that tells both the rows and the columns apart: groups them, or leaves it only one
// axis to tell apart.
std::optional<LaneShape> GroupAxes(Query& query, SourceId id, bool are_additive,
                                   QueryContext& context) {
  const Source& source = *FindSource(query, id);
  if (source.join != syntax::JoinKind::kInner || KeepsRightRows(query) ||
      RowsOf(source) < kLeastWorkToSave)
    return std::nullopt;
  const Shape shape = source.As<Cells>()->matrix->shape();
  // The totals are dense.
  const double most_lanes =
      std::min(RowsOf(source) / 4, std::max(source.As<Cells>()->matrix->cells, 1e7));
  if (!are_additive) {
    if (GroupAxis(query, id, /*rows=*/true, 0, context)) return LaneShape{ReduceAxis::kColumns};
    if (GroupAxis(query, id, /*rows=*/false, 0, context)) return LaneShape{ReduceAxis::kRows};
    return std::nullopt;
  }
  const auto indicator = [&](bool rows, int64_t others) -> NodePtr {
    const auto most_groups = static_cast<int64_t>(most_lanes / Real(others));
    if (most_groups == 0) return nullptr;
    return GroupAxis(query, id, rows, most_groups, context).value_or(AxisGroups()).indicator;
  };
  constexpr int64_t kFewGroups = 16;
  LaneShape lanes{.row_groups = indicator(/*rows=*/true, std::min(shape.cols, kFewGroups))};
  Shape totals{lanes.row_groups ? lanes.row_groups->shape().rows : shape.rows, shape.cols};
  if (totals.rows > 1) lanes.col_groups = indicator(/*rows=*/false, totals.rows);
  if (lanes.col_groups) totals.cols = lanes.col_groups->shape().rows;
  return lanes.has_groups() && totals.area() <= most_lanes ? std::optional(lanes) : std::nullopt;
}

std::optional<LaneShape> ChooseLanes(Query& query, SourceId id, bool are_additive,
                                     QueryContext& context) {
  const bool by_row = Uses(query, {id, Cells::kRow});
  const bool by_col = Uses(query, {id, Cells::kCol});
  if (by_row && by_col) return GroupAxes(query, id, are_additive, context);
  if (!by_row && !by_col) return LaneShape{};
  const Cells& cells = *FindSource(query, id)->As<Cells>();
  const auto [rows, cols] = cells.matrix->shape();
  if (!cells.with_zeros && !IsWorthVisiting(by_row ? rows : cols, *cells.matrix))
    return std::nullopt;
  return LaneShape{by_row ? ReduceAxis::kRows : ReduceAxis::kColumns};
}

// Without its vectors. Those of the groups of columns alone are to be transposed.
Source::Lanes LanesFor(const Cells& cells, const LaneShape& shape) {
  const auto [rows, cols] = cells.matrix->shape();
  if (shape.row_groups && shape.col_groups)
    return {.count = shape.col_groups->shape().rows, .groups = shape.row_groups->shape().rows};
  const NodePtr& groups = shape.row_groups ? shape.row_groups : shape.col_groups;
  if (!groups && shape.axis == ReduceAxis::kWhole) return {.count = 1};
  const bool by_row = groups ? groups == shape.col_groups : shape.axis == ReduceAxis::kRows;
  return {.count = by_row ? rows : cols,
          .positions = by_row ? cells.rows : cells.cols,
          .groups = groups ? groups->shape().rows : 1,
          .are_rows = by_row};
}

// A count that is the same for all lanes, and may be too large for a float64.
FormulaPtr ConstantCount(const Node& count, const Node& matrix) {
  const double value = count.As<op::Constant>()->value;
  const auto [rows, cols] = matrix.shape();
  if (value < kExactIntegers) return ConstantFormula(static_cast<int64_t>(value), 0);
  if (value != matrix.shape().area()) return ConstantFormula(value == Real(rows) ? rows : cols, 0);
  if (value <= Real(kMaxAxisLength)) return ConstantFormula(rows * cols, 0);
  throw Error(ErrorCode::kLimit,
              Format("{} has too many cells to count", DescribeWithShape(matrix)));
}

void ReplaceByLanes(Query& query, Source& source, const TotalMerger& merger, const LaneShape& shape,
                    BindContext& context) {
  using enum Column::Type;
  const Cells& cells = *source.As<Cells>();
  Source::Lanes lanes = LanesFor(cells, shape);
  const SourceId id = NewSourceId();
  std::vector<FormulaPtr> totals;
  totals.reserve(merger.totals().size());
  for (const LaneTotal& total : merger.totals()) {
    const NodePtr vector = TotalsOf(total, source, shape, context);
    if (vector->As<op::Constant>() != nullptr) {
      totals.push_back(ConstantCount(*vector, *cells.matrix));
      continue;
    }
    const FormulaPtr field =
        FieldFormula({id, Source::Lanes::kFirstVector + lanes.vectors.size()}, kNumber);
    const bool is_count = total.kind == LaneTotal::Kind::kCount;
    totals.push_back(is_count ? ConvertedTo(field, kInteger, /*may_round=*/true) : field);
    lanes.vectors.push_back(lanes.are_rows && shape.has_groups() ? MakeTranspose(vector) : vector);
  }
  const FormulaPtr position = Source::Lanes::PositionIn(id);
  const Formula::Field along = source.Field(lanes.are_rows ? Cells::kRow : Cells::kCol);
  SubstituteInFormulas(query, [&](const FormulaPtr& part) -> FormulaPtr {
    if (!part->Reads(source.id) && !part->Reads(merger.id())) return part;
    const auto* field = part->As<Formula::Field>();
    if (field == nullptr) return nullptr;
    if (field->source == source.id)
      return *field == along ? position : FieldFormula({id, Source::Lanes::kGroup}, kInteger);
    return field->column == TotalMerger::kPresence ? position : totals[field->column];
  });
  source.form = std::move(lanes);
  source.id = id;
}

// An aggregate cannot hold a window, so a query in FROM computes what the groups read.
void NestWindows(Query& query) {
  Query::Grouping& grouping = query.grouping.value();
  if (std::ranges::none_of(grouping.aggregates, &Formula::has_window)) return;
  const Query whole = query;
  Query inner{.sources = std::move(query.sources), .filters = std::exchange(query.filters, {})};
  Exports exports(inner, whole);
  const auto exported = [&](FormulaPtr& formula) {
    formula = Substituted(formula, [&](const FormulaPtr& part) -> FormulaPtr {
      if (part->has_aggregate) return nullptr;
      return part->is_constant() ? part : exports.Add(part);
    });
  };
  std::ranges::for_each(grouping.keys, exported);
  std::ranges::for_each(grouping.aggregates, exported);
  query.sources = {{.form = Source::Nested{std::make_shared<const Query>(std::move(inner))},
                    .id = exports.id()}};
}

}  // namespace

void AggregateEagerly(Query& query, SourceId id, QueryContext& context) {
  const Source source = *FindSource(query, id);
  if (!query.grouping || source.As<Cells>()->matrix->shape().empty()) return;
  // An aggregate that is left with outer fields alone would be the outer query's.
  const auto is_outer = [&](Formula::Field field) {
    return FindSource(query, field.source) == nullptr;
  };
  for (const FormulaPtr& aggregate : query.grouping->aggregates) {
    if (std::ranges::any_of(aggregate->reads, is_outer)) return;
  }
  // A later outer join could put NULLs in the place of any source's row.
  if (source.join == syntax::JoinKind::kLeft && KeepsRightRows(query)) return;
  Query planned = query;
  std::vector<FormulaPtr>& conditions = *ConditionsOn(planned, *FindSource(planned, id));
  std::vector<FormulaPtr> tests;
  std::erase_if(conditions, [&](const FormulaPtr& condition) {
    const bool is_test = condition->Reads(id) && OverCells(*condition, source);
    if (is_test) tests.push_back(condition);
    return is_test;
  });
  TotalMerger merger(query, source, std::move(tests));
  conditions.push_back(merger.HasCells());
  if (!merger.MergeAll(planned.grouping.value().aggregates) || Uses(planned, {id, Cells::kValue}))
    return;
  const std::optional<LaneShape> lanes = ChooseLanes(
      planned, id, std::ranges::all_of(merger.totals(), &LaneTotal::is_additive), context);
  if (!lanes) return;
  ReplaceByLanes(planned, *FindSource(planned, id), merger, *lanes, context.matrices());
  NestWindows(planned);
  query = std::move(planned);
}

}  // namespace cuboid
