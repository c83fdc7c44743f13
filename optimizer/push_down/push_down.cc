#include "optimizer/push_down/push_down.h"

#include <algorithm>
#include <utility>

#include "optimizer/push_down/conditions.h"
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
  operands.reserve(formula->operands.size());
  for (const FormulaPtr& operand : formula->operands)
    operands.push_back(WithSubqueriesPushedDown(operand, context));
  return MakeFormula(std::move(form), std::move(operands), formula->type, formula->position);
}

// Visits the sources whose rows conditions can remove. `visit` may replace any of them.
void ForEachFiltered(Query& query, const auto& visit) {
  std::vector<SourceId> ids(query.sources.size());
  std::ranges::transform(query.sources, ids.begin(), &Source::id);
  for (const SourceId id : ids) {
    Source* source = FindSource(query, id);
    if (source != nullptr && ConditionsOn(query, *source) != nullptr) visit(*source);
  }
}

void ForEachMatrix(Query& query, const auto& visit) {
  ForEachFiltered(query, [&](Source& source) {
    if (source.As<Source::Cells>() != nullptr) visit(source);
  });
}

void ApplyRules(Query& query, QueryContext& context) {
  do {
    SimplifyJoins(query);
  } while (MergeNested(query));
  FilterBeforeGrouping(query);
  std::ranges::for_each(query.sources, LeaveZerosImplicit);

  const auto select_lanes = [&](bool tests) {
    ForEachMatrix(query, [&](Source& source) {
      for (const bool rows : {true, false}) SelectLanes(query, source, rows, tests, context);
    });
  };
  // What the index finds comes first: it may leave too little for a join to be worth running ahead.
  select_lanes(/*tests=*/false);
  ForEachFiltered(query, [&](Source& source) {
    ListMembers(query, source, context);
    ListJoinedKeys(query, source.id, context);
  });
  select_lanes(/*tests=*/true);
  ForEachFiltered(query, [&](Source& source) { FilterWithinNested(query, source); });
  ForEachMatrix(query, [&](Source& source) {
    MaskValues(query, source);
    PushDownLimit(query, source, context.matrices());
  });
  ForEachMatrix(query, [&](const Source& source) { AggregateEagerly(query, source.id, context); });
  JoinByPosition(query);
}

}  // namespace

void PushDown(Query& query, QueryContext& context) {
  context.matrices().CheckCancelled();
  if (Needs(query).empty()) return;
  ApplyRules(query, context);
  for (Source& source : query.sources) {
    if (auto* nested = source.As<Source::Nested>())
      nested->query = PushedDown(*nested->query, context);
    if (auto* combined = source.As<Source::Combined>()) {
      for (QueryPtr& part : combined->queries) part = PushedDown(*part, context);
    }
  }
  ForEachFormula(
      query, [&](FormulaPtr& formula) { formula = WithSubqueriesPushedDown(formula, context); });
}

}  // namespace cuboid
