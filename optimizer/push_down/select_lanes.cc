#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/push_down/label_seek.h"
#include "optimizer/push_down/matrix_axis.h"
#include "optimizer/push_down/rules.h"
#include "optimizer/push_down/run_ahead.h"
#include "optimizer/push_down/work.h"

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

void SelectRange(std::vector<FormulaPtr>& conditions, MatrixAxis axis, BindContext& context) {
  Range range{0, kMaxAxisLength};
  const auto ranges = std::erase_if(conditions, [&](const FormulaPtr& condition) {
    const std::optional<Range> allowed = RangeOf(*condition, axis.field());
    if (allowed) range = range.Intersect(*allowed);
    return allowed.has_value();
  });
  if (ranges > 0) axis.Keep(range, context);
}

// The positions to which the labels' index narrows the conditions, if it does. Those that it
// settles are taken away.
Listed SeekConditions(std::vector<FormulaPtr>& conditions, const MatrixAxis& axis) {
  Listed sought;
  std::erase_if(conditions, [&](const FormulaPtr& condition) {
    Listed own = SeekLabels(*condition, axis.field());
    const bool is_settled = own.has_value();
    if (!own) own = SeekCandidates(*condition, axis.field());
    if (!own) return false;
    std::erase_if(*own, [&](int64_t at) {
      return !axis.Has(at) || (sought && !std::ranges::binary_search(*sought, at));
    });
    sought = std::move(own);
    return is_settled;
  });
  return sought;
}

// Narrows `listed`, or else the whole axis, to where the conditions on that axis hold, and takes
// those away. It does nothing if that would cost too much.
void TestConditions(std::vector<FormulaPtr>& conditions, const MatrixAxis& axis, int64_t most,
                    Listed& listed, QueryContext& context) {
  const auto is_own = [&](const FormulaPtr& one) { return one->DependsOnlyOn(axis.field()); };
  Query test{.sources = {axis.Lanes()}, .names = {"position"}};
  std::ranges::copy_if(conditions, std::back_inserter(test.filters), is_own);
  const bool is_cheap =
      listed || std::ranges::any_of(test.filters, NamesLabel) ||
      (axis.length() <= kMostRowsAhead && Real(axis.length()) <= kLeastWorkToSave + axis.work());
  if (test.filters.empty() || !is_cheap) return;
  if (listed) *test.sources[0].As<Source::Lanes>() = axis.LanesAt(*listed);
  const FormulaPtr position = Source::Lanes::PositionIn(test.sources[0].id);
  SubstituteInFormulas(test, axis.ReplacedBy(position));
  test.outputs = {position};
  std::vector<int64_t> passed;
  const bool is_whole = RunAhead(std::move(test), most, context, [&](const Batch& batch) {
    std::ranges::copy(batch.columns[0].integers, std::back_inserter(passed));
  });
  if (!is_whole) return;
  std::ranges::sort(passed);
  listed = std::move(passed);
  std::erase_if(conditions, is_own);
}

}  // namespace

void SelectLanes(Query& query, Source& source, bool rows, bool tests, QueryContext& context) {
  MatrixAxis axis(source, rows);
  std::vector<FormulaPtr>& conditions = *ConditionsOn(query, source);
  SelectRange(conditions, axis, context.matrices());

  // To filter the totals of all lanes costs less than to copy many of them.
  const int64_t most =
      ReducesCheaply(query, source) ? MostWorthSelecting(query, source, rows) : axis.length();
  std::vector<FormulaPtr> left = conditions;
  Listed listed = SeekConditions(left, axis);
  if (listed && std::ssize(*listed) > most) return;
  if (tests) TestConditions(left, axis, most, listed, context);
  if (!listed) return;
  conditions = std::move(left);
  axis.Keep(std::move(*listed), context.matrices());
}

}  // namespace cuboid
