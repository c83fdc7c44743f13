#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "core/base/cancellation_poller.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/expr/selection.h"
#include "optimizer/query/label_seek.h"
#include "optimizer/query/query.h"

namespace cuboid {
namespace {

// Work along a whole axis pays only if the axis is short, or no longer than the cells are many.
bool IsWorthVisiting(int64_t length, const Node& matrix) {
  constexpr double kAlwaysVisited = 1 << 16;
  return static_cast<double>(length) <= std::max(kAlwaysVisited, matrix.cells);
}

// The positions at which the condition holds, if it compares them with a constant.
std::optional<Range> RangeOf(const Formula& condition) {
  const auto* apply = condition.As<Formula::Apply>();
  if (apply == nullptr || !IsComparison(apply->op) || apply->op == CellOp::kNotEqual)
    return std::nullopt;
  const bool mirrored = condition.operands[0]->reads == 0;
  const Formula& position = *condition.operands[mirrored ? 1 : 0];
  const Formula& constant = *condition.operands[mirrored ? 0 : 1];
  if (position.As<Formula::Field>() == nullptr || constant.reads != 0 ||
      IsNullOrNan(constant.Evaluate({})))
    return std::nullopt;
  const long double bound =
      std::clamp<long double>(NumberIn<long double>(constant.Evaluate({})), -1, kMaxAxisLength);
  const Range equal{static_cast<int64_t>(std::ceil(bound)),
                    static_cast<int64_t>(std::floor(bound)) + 1};
  const auto holds = [&](double offset) {
    return ApplyCellOp<double>(apply->op, mirrored ? -offset : offset, 0) != 0;
  };
  if (holds(-1)) return Range{0, holds(0) ? equal.end : equal.begin};
  return holds(1) ? Range{holds(0) ? equal.begin : equal.end, kMaxAxisLength} : equal;
}

bool NamesLabel(const FormulaPtr& formula) {
  return formula->As<Formula::LabelAt>() != nullptr ||
         std::ranges::any_of(formula->operands, NamesLabel);
}

// Conditions on one axis pick its rows or columns.
void PushDownAxis(Query& query, bool rows, BindContext& context) {
  const size_t field = rows ? kRowField : kColField;
  const auto is_own = [&](const FormulaPtr& filter) {
    return (filter->reads & ~FieldSet(field)) == 0;
  };
  Region window = Region::Of(query.matrix->shape());
  Range& range = rows ? window.rows : window.cols;
  std::erase_if(query.filters, [&](const FormulaPtr& filter) {
    const std::optional<Range> allowed = is_own(filter) ? RangeOf(*filter) : std::nullopt;
    if (allowed) range = range.Intersect(*allowed);
    return allowed.has_value();
  });
  range = range.empty() ? Range() : range;
  std::vector<FormulaPtr> own;
  std::ranges::copy_if(query.filters, std::back_inserter(own), is_own);

  // The coordinator holds the list of positions, as it holds the labels that it tests.
  constexpr int64_t kLongestList = 1 << 21;
  const std::optional<std::vector<int64_t>> sought = SeekLabels(query.filters, field);
  const bool lists = sought || std::ranges::any_of(own, NamesLabel) ||
                     (!own.empty() && range.size() <= kLongestList &&
                      IsWorthVisiting(range.size(), *query.matrix));
  Positions& positions = rows ? query.rows : query.cols;
  if (!lists) {
    positions.first = range.begin;
    query.matrix = MakeSlice(query.matrix, window, context);
    return;
  }
  std::array<Scalar, kFirstJoinField> tuple;
  CancellationPoller poller([&] { context.CheckCancelled(); });
  const auto consider = [&](int64_t at) {
    poller.Step();
    tuple[field] = at;
    if (range.Contains(at) && AllHold(own, tuple)) positions.listed.push_back(at);
  };
  if (sought) {
    std::ranges::for_each(*sought, consider);
  } else {
    std::ranges::for_each(std::views::iota(range.begin, range.end), consider);
  }
  query.matrix = MakeTake(query.matrix, rows, positions.listed, context);
  std::erase_if(query.filters, is_own);
}

// Conditions on the value become a mask.
void PushDownValues(Query& query) {
  const NodePtr matrix = query.matrix;
  NodePtr mask = matrix->sparse() ? MakeObserved(matrix) : nullptr;
  const auto pushed = std::erase_if(query.filters, [&](const FormulaPtr& filter) {
    const NodePtr test = filter->reads != 0 ? OverCells(*filter, matrix) : nullptr;
    if (test) mask = mask ? RebuildCell(CellOp::kAnd, {mask, test}) : test;
    return test != nullptr;
  });
  if (pushed > 0) query.matrix = RebuildKeep(matrix, mask);
}

// The first n cells of a dense matrix are in its first rows, and the best n of any matrix are among
// the best n of each row.
void PushDownLimit(Query& query, BindContext& context) {
  if (!query.limit || query.grouped || !std::ranges::all_of(query.joins, &Join::left)) return;
  const int64_t count = *query.limit + query.offset;
  const auto [rows, cols] = query.matrix->shape();
  if (query.order_by.empty() && !query.matrix->sparse() && cols > 0) {
    const Shape needed{std::min(rows, CeilDiv(count, cols)), std::min(cols, count)};
    query.matrix = MakeSlice(query.matrix, Region::Of(needed), context);
  } else if (query.order_by.size() == 1 && query.order_by[0].formula->IsField(kValueField) &&
             Shape{rows, count}.area() < query.matrix->cells / 2) {
    const Ranking ranking{
        .count = count, .ascending = !query.order_by[0].descending, .keeps_dense_nan = true};
    query.matrix = MakeTop(query.matrix, ranking, nullptr, context);
  }
}

std::optional<ReduceAxis> LanesOfGroups(const Query& query) {
  if (query.group_by.empty()) return ReduceAxis::kWhole;
  if (query.group_by.size() > 1) return std::nullopt;
  const Node& matrix = *query.matrix;
  if (query.group_by[0]->IsField(kRowField) && IsWorthVisiting(matrix.shape().rows, matrix))
    return ReduceAxis::kRows;
  if (query.group_by[0]->IsField(kColField) && IsWorthVisiting(matrix.shape().cols, matrix))
    return ReduceAxis::kColumns;
  return std::nullopt;
}

// Aggregates of the value over rows, columns or everything are reductions.
void PushDownAggregates(Query& query, BindContext& context) {
  const NodePtr& matrix = query.matrix;
  const std::optional<ReduceAxis> lanes = LanesOfGroups(query);
  if (!query.grouped || !lanes || !query.joins.empty() || matrix->shape().empty()) return;
  Query::Totals totals{
      *lanes, matrix->sparse() ? RebuildReduce(ReduceOp::kCount, matrix, *lanes) : nullptr};
  const NodePtr mask = matrix->sparse() ? MakeObserved(matrix) : nullptr;
  for (const FormulaPtr& aggregate : query.aggregates) {
    NodePtr& total = totals.values.emplace_back();
    if (aggregate->operands.empty()) continue;
    const Formula& argument = *aggregate->operands[0];
    const NodePtr cells = argument.reads != 0 ? OverCells(argument, matrix) : nullptr;
    if (!cells || argument.type != Column::Type::kNumber) return;
    ReduceOp op = aggregate->As<Formula::Aggregate>()->op;
    if (op == ReduceOp::kCount) continue;
    if (op == ReduceOp::kMean) op = ReduceOp::kSum;
    Node reduce = *MakeReduce(cells, {op, *lanes}, mask, context);
    reduce.type.element = ElementType::kFloat64;
    total = FinishNode(std::move(reduce));
  }
  query.totals = std::move(totals);
}

}  // namespace

void PushDown(Query& query, BindContext& context) {
  PushDownAxis(query, /*rows=*/true, context);
  PushDownAxis(query, /*rows=*/false, context);
  PushDownValues(query);
  if (!query.filters.empty()) return;
  PushDownLimit(query, context);
  PushDownAggregates(query, context);
}

}  // namespace cuboid
