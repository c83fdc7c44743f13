#include <algorithm>
#include <span>
#include <utility>

#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {
namespace {

// Whether a window of the query looks at rows that differ in the output.
bool CrossesPartitions(const Query& query, const FormulaPtr& output) {
  const auto is_it = [&](const FormulaPtr& key) {
    return AreSame(*WithoutLabel(key), *WithoutLabel(output));
  };
  const auto crosses = [&](const Formula& part) {
    const auto* call = part.As<Formula::Call>();
    if (call == nullptr || !call->over) return false;
    const auto keys = std::span(part.operands).last(call->partition_keys + call->order.size());
    return std::ranges::none_of(keys.first(call->partition_keys), is_it);
  };
  return AnyFormula(query, [&](const Formula& formula) { return AnyPart(formula, crosses); });
}

bool TakesConditionOn(const Query& query, size_t column) {
  const FormulaPtr& output = query.outputs[column];
  // Numbers that count as equal can differ in the sign of a zero, or in their element type.
  return !query.limit && query.offset == 0 && output->type != Column::Type::kNumber &&
         !output->has_subquery && !output->has_window && !CrossesPartitions(query, output);
}

std::span<const QueryPtr> QueriesOf(const Source& source) {
  if (const auto* nested = source.As<Source::Nested>()) return {&nested->query, 1};
  const auto* combined = source.As<Source::Combined>();
  return combined != nullptr ? combined->queries : std::span<const QueryPtr>();
}

QueryPtr Filtered(Query query, const FormulaPtr& condition, SourceId source) {
  const FormulaPtr inner = Substituted(condition, [&](const FormulaPtr& part) -> FormulaPtr {
    const auto* field = part->As<Formula::Field>();
    return field != nullptr && field->source == source ? query.outputs[field->column] : nullptr;
  });
  (query.grouping ? query.having : query.filters).push_back(inner);
  return std::make_shared<const Query>(std::move(query));
}

}  // namespace

bool CanFilterWithin(const Source& source, const FormulaPtr& formula) {
  const std::span<const QueryPtr> queries = QueriesOf(source);
  const auto takes = [&](const QueryPtr& query) {
    return std::ranges::all_of(formula->reads, [&](Formula::Field field) {
      return field.source == source.id && TakesConditionOn(*query, field.column);
    });
  };
  const auto has_matrix = [](const QueryPtr& query) { return !Needs(*query).empty(); };
  // A subquery could have the ids of the sources that it would move among.
  return !formula->reads.empty() && !formula->has_subquery && std::ranges::all_of(queries, takes) &&
         std::ranges::any_of(queries, has_matrix);
}

void FilterWithinNested(Query& query, Source& source) {
  std::erase_if(*ConditionsOn(query, source), [&](const FormulaPtr& condition) {
    if (!CanFilterWithin(source, condition)) return false;
    const auto filter = [&](QueryPtr& inner) { inner = Filtered(*inner, condition, source.id); };
    if (auto* combined = source.As<Source::Combined>()) {
      std::ranges::for_each(combined->queries, filter);
    } else {
      filter(source.As<Source::Nested>()->query);
    }
    return true;
  });
}

}  // namespace cuboid
