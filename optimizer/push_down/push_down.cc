#include "optimizer/push_down/push_down.h"

#include <algorithm>
#include <utility>

#include "optimizer/push_down/rules.h"

namespace cuboid {
namespace {

QueryPtr PushedDown(Query query, QueryContext& context) {
  PushDown(query, context);
  return std::make_shared<const Query>(std::move(query));
}

FormulaPtr WithSubqueriesPushedDown(const FormulaPtr& formula, QueryContext& context) {
  if (!formula->has_subquery) return formula;
  Formula::Form form = formula->form;
  if (auto* subquery = std::get_if<Formula::Subquery>(&form))
    subquery->query = PushedDown(*subquery->query, context);
  std::vector<FormulaPtr> operands;
  for (const FormulaPtr& operand : formula->operands)
    operands.push_back(WithSubqueriesPushedDown(operand, context));
  return MakeFormula(std::move(form), std::move(operands), formula->type, formula->position);
}

}  // namespace

bool IsWorthVisiting(int64_t length, const Node& matrix) {
  constexpr double kAlwaysVisited = 1 << 16;
  return static_cast<double>(length) <= std::max(kAlwaysVisited, matrix.cells);
}

void PushDown(Query& query, QueryContext& context) {
  for (size_t n = 0; n < query.sources.size(); ++n) {
    Source& source = query.sources[n];
    if (auto* nested = source.As<Source::Nested>())
      nested->query = PushedDown(*nested->query, context);
    if (auto* combined = source.As<Source::Combined>()) {
      for (QueryPtr& part : combined->queries) part = PushedDown(*part, context);
    }
    if (source.As<Source::Cells>() == nullptr || query.MayLack(n)) continue;
    PushDownAxis(query, source, /*rows=*/true, context);
    PushDownAxis(query, source, /*rows=*/false, context);
    PushDownValues(query, source);
    PushDownLimit(query, source, context.matrices());
    PushDownAggregates(query, source, context.matrices());
  }
  ForEachFormula(
      query, [&](FormulaPtr& formula) { formula = WithSubqueriesPushedDown(formula, context); });
}

}  // namespace cuboid
