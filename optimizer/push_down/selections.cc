#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/label_seek.h"
#include "optimizer/push_down/over_cells.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {
namespace {

using Listed = std::optional<std::vector<int64_t>>;

// The positions at which the condition holds, if it compares them with a constant.
std::optional<Range> RangeOf(const Formula& condition, Formula::Field axis) {
  const auto* apply = condition.As<Formula::Apply>();
  if (apply == nullptr || !IsComparison(apply->op) || apply->op == CellOp::kNotEqual)
    return std::nullopt;
  const bool mirrored = condition.operands[0]->is_constant();
  const auto* constant = condition.operands[mirrored ? 0 : 1]->As<Formula::Constant>();
  if (!condition.operands[mirrored ? 1 : 0]->IsField(axis) || constant == nullptr)
    return std::nullopt;
  const auto* integer = std::get_if<int64_t>(&constant->value);
  const auto* number = std::get_if<double>(&constant->value);
  if (integer == nullptr && (number == nullptr || std::isnan(*number))) return std::nullopt;
  const long double bound = std::clamp<long double>(
      integer != nullptr ? static_cast<long double>(*integer) : *number, -1, kMaxAxisLength);
  const Range equal{static_cast<int64_t>(std::ceil(bound)),
                    static_cast<int64_t>(std::floor(bound)) + 1};
  const auto holds = [&](double offset) {
    return ApplyCellOp<double>(apply->op, mirrored ? -offset : offset, 0) != 0;
  };
  if (holds(-1)) return Range{0, holds(0) ? equal.end : equal.begin};
  return holds(1) ? Range{holds(0) ? equal.begin : equal.end, kMaxAxisLength} : equal;
}

bool NamesLabel(const FormulaPtr& formula) {
  return AnyPart(*formula,
                 [](const Formula& part) { return part.As<Formula::LabelAt>() != nullptr; });
}

// The positions in the range to which the labels' index narrows the filters, if it does. Those that
// it settles are taken away.
Listed SeekFilters(std::vector<FormulaPtr>& filters, Formula::Field axis, Range range) {
  Listed sought;
  std::erase_if(filters, [&](const FormulaPtr& filter) {
    Listed own = filter->DependsOnlyOn(axis) ? SeekLabels(*filter, axis) : std::nullopt;
    const bool is_settled = own.has_value();
    if (!own) own = SeekCandidates(*filter, axis);
    if (!own) return false;
    std::erase_if(*own, [&](int64_t at) {
      return !range.Contains(at) || (sought && !std::ranges::binary_search(*sought, at));
    });
    sought = std::move(own);
    return is_settled;
  });
  return sought;
}

// Those of the lanes at which all conditions hold.
std::vector<int64_t> TestLanes(Source::Lanes lanes, std::span<const FormulaPtr> conditions,
                               Formula::Field axis, QueryContext& context) {
  Query test{.sources = {{std::move(lanes)}}, .names = {"position"}};
  const FormulaPtr position = FieldFormula(test.sources[0].Field(0), Column::Type::kInteger);
  for (const FormulaPtr& condition : conditions) {
    test.filters.push_back(Substituted(condition, [&](const FormulaPtr& part) {
      return part->IsField(axis) ? position : nullptr;
    }));
  }
  test.outputs = {position};
  std::vector<int64_t> passed;
  context.Run(std::move(test))->Scan([&](const Batch& batch) {
    std::ranges::copy(batch.columns[0].integers, std::back_inserter(passed));
  });
  std::ranges::sort(passed);
  return passed;
}

auto Shared(std::vector<int64_t> positions) {
  return std::make_shared<const std::vector<int64_t>>(std::move(positions));
}

}  // namespace

void PushDownAxis(Query& query, Source& source, bool rows, QueryContext& context) {
  Source::Cells& cells = *source.As<Source::Cells>();
  const Formula::Field axis = source.Field(rows ? Source::Cells::kRow : Source::Cells::kCol);
  Region window = Region::Of(cells.matrix->shape());
  Range& range = rows ? window.rows : window.cols;
  std::erase_if(query.filters, [&](const FormulaPtr& filter) {
    const std::optional<Range> allowed = RangeOf(*filter, axis);
    if (allowed) range = range.Intersect(*allowed);
    return allowed.has_value();
  });
  range = range.empty() ? Range() : range;
  Listed listed = SeekFilters(query.filters, axis, range);

  // The coordinator holds the list of positions, as it holds the labels that it tests.
  constexpr int64_t kLongestList = 1 << 21;
  const auto is_own = [&](const FormulaPtr& filter) { return filter->DependsOnlyOn(axis); };
  std::vector<FormulaPtr> own;
  std::ranges::copy_if(query.filters, std::back_inserter(own), is_own);
  const bool is_cheap =
      listed || std::ranges::any_of(own, NamesLabel) ||
      (range.size() <= kLongestList && IsWorthVisiting(range.size(), *cells.matrix));
  if (!own.empty() && is_cheap) {
    const Source::Lanes lanes =
        listed ? Source::Lanes{std::ssize(*listed), {.listed = Shared(*listed)}}
               : Source::Lanes{range.size(), {range.begin}};
    listed = TestLanes(lanes, own, axis, context);
    std::erase_if(query.filters, is_own);
  }

  Positions& positions = rows ? cells.rows : cells.cols;
  if (listed) {
    cells.matrix = MakeTake(cells.matrix, rows, *listed, context.matrices());
    positions.listed = Shared(std::move(*listed));
  } else {
    cells.matrix = MakeSlice(cells.matrix, window, context.matrices());
    positions.first = range.begin;
  }
}

void PushDownValues(Query& query, Source& source) {
  NodePtr& matrix = source.As<Source::Cells>()->matrix;
  NodePtr mask = matrix->sparse() ? MakeObserved(matrix) : nullptr;
  const auto pushed = std::erase_if(query.filters, [&](const FormulaPtr& filter) {
    const NodePtr test = filter->Reads(source.id) ? OverCells(*filter, source) : nullptr;
    if (test) mask = mask ? RebuildCell(CellOp::kAnd, {mask, test}) : test;
    return test != nullptr;
  });
  if (pushed > 0) matrix = RebuildKeep(matrix, mask);
}

void PushDownLimit(const Query& query, Source& source, BindContext& context) {
  bool has_windows = false;
  ForEachFormula(query, [&](const FormulaPtr& formula) { has_windows |= formula->has_window; });
  const auto keeps_cell = [&](const Source& other) {
    return other.id == source.id || other.join == syntax::JoinKind::kLeft;
  };
  if (!query.limit || !query.filters.empty() || query.grouping || query.distinct || has_windows ||
      !std::ranges::all_of(query.sources, keeps_cell))
    return;
  NodePtr& matrix = source.As<Source::Cells>()->matrix;
  const int64_t count = *query.limit + query.offset;
  const auto [rows, cols] = matrix->shape();
  if (query.order_by.empty() && !matrix->sparse() && cols > 0) {
    const Shape needed{std::min(rows, CeilDiv(count, cols)), std::min(cols, count)};
    matrix = MakeSlice(matrix, Region::Of(needed), context);
  } else if (query.order_by.size() == 1 &&
             query.order_by[0].formula->IsField(source.Field(Source::Cells::kValue)) &&
             Shape{rows, count}.area() < matrix->cells / 2) {
    const Ranking ranking{.count = count,
                          .ascending = !query.order_by[0].direction.descending,
                          .keeps_dense_nan = true};
    matrix = MakeTop(matrix, ranking, nullptr, context);
  }
}

}  // namespace cuboid
