#include "optimizer/query/query.h"

#include <algorithm>
#include <span>
#include <utility>

namespace cuboid {
namespace {

// These two serve a query that is const, and one that is not.
void VisitFormulas(auto& query, const auto& visit) {
  for (auto& source : query.sources) std::ranges::for_each(source.on, visit);
  std::ranges::for_each(query.filters, visit);
  if (query.grouping) {
    std::ranges::for_each(query.grouping->keys, visit);
    std::ranges::for_each(query.grouping->aggregates, visit);
  }
  std::ranges::for_each(query.having, visit);
  std::ranges::for_each(query.qualify, visit);
  std::ranges::for_each(query.outputs, visit);
  std::ranges::for_each(query.order_by, visit, &SortKey::formula);
  std::ranges::for_each(query.natural_order, visit, &SortKey::formula);
}

void VisitQueriesInFrom(auto& query, const auto& visit) {
  for (auto& source : query.sources) {
    if (auto* nested = source.template As<Source::Nested>()) visit(nested->query);
    if (auto* combined = source.template As<Source::Combined>())
      std::ranges::for_each(combined->queries, visit);
  }
}

void VisitSubqueries(const Formula& formula, const std::function<void(const Query&)>& visit) {
  if (!formula.has_subquery) return;
  if (const auto* subquery = formula.As<Formula::Subquery>()) ForEachQuery(*subquery->query, visit);
  for (const FormulaPtr& operand : formula.operands) VisitSubqueries(*operand, visit);
}

}  // namespace

std::vector<Column> Query::Columns() const {
  std::vector<Column> columns;
  columns.reserve(names.size());
  for (size_t n = 0; n < names.size(); ++n) columns.push_back({names[n], outputs[n]->type});
  return columns;
}

bool Query::MayLack(size_t source) const {
  using enum syntax::JoinKind;
  const auto keeps_own = [](const Source& later) {
    return later.join == kRight || later.join == kFull;
  };
  return sources[source].join == kLeft || sources[source].join == kFull ||
         std::ranges::any_of(std::span(sources).subspan(source + 1), keeps_own);
}

void ForEachFormula(Query& query, const std::function<void(FormulaPtr&)>& visit) {
  VisitFormulas(query, std::cref(visit));
}

void ForEachFormula(const Query& query, const std::function<void(const FormulaPtr&)>& visit) {
  VisitFormulas(query, std::cref(visit));
}

void ForEachQuery(const Query& query, const std::function<void(const Query&)>& visit) {
  visit(query);
  VisitQueriesInFrom(query, [&](const QueryPtr& inner) { ForEachQuery(*inner, visit); });
  ForEachFormula(query, [&](const FormulaPtr& formula) { VisitSubqueries(*formula, visit); });
}

QueryPtr Substituted(Query query, const Substitution& substitute) {
  VisitQueriesInFrom(query, [&](QueryPtr& inner) { inner = Substituted(*inner, substitute); });
  ForEachFormula(query, [&](FormulaPtr& formula) { formula = Substituted(formula, substitute); });
  return std::make_shared<const Query>(std::move(query));
}

std::vector<Formula::Field> OuterFields(const Query& query) {
  std::vector<Formula::Field> fields;
  const auto add = [&](std::span<const Formula::Field> read) {
    for (const Formula::Field field : read) {
      const bool is_own = std::ranges::count(query.sources, field.source, &Source::id) > 0 ||
                          (query.grouping && query.grouping->id == field.source);
      if (!is_own) fields.push_back(field);
    }
  };
  VisitQueriesInFrom(query, [&](const QueryPtr& inner) { add(OuterFields(*inner)); });
  ForEachFormula(query, [&](const FormulaPtr& formula) { add(formula->reads); });
  return fields;
}

std::vector<NodePtr> Needs(const Query& query) {
  std::vector<NodePtr> needs;
  const auto add = [&](const NodePtr& node) {
    if (std::ranges::count(needs, node) == 0) needs.push_back(node);
  };
  ForEachQuery(query, [&](const Query& part) {
    for (const Source& source : part.sources) {
      if (const auto* cells = source.As<Source::Cells>()) add(cells->matrix);
      if (const auto* lanes = source.As<Source::Lanes>())
        std::ranges::for_each(lanes->vectors, add);
    }
  });
  return needs;
}

std::vector<LabelLookupPtr> DeferLabels(Query& query) {
  std::vector<LabelLookupPtr> deferred;
  for (FormulaPtr& output : query.outputs) {
    const auto* label = output->As<Formula::LabelAt>();
    deferred.push_back(label != nullptr ? label->labels : nullptr);
    if (label != nullptr) output = FormulaPtr(output->operands[0]);
  }
  return deferred;
}

}  // namespace cuboid
