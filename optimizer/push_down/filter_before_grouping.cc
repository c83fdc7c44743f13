#include <algorithm>

#include "optimizer/push_down/rules.h"

namespace cuboid {

void FilterBeforeGrouping(Query& query) {
  if (!query.grouping) return;
  const Query::Grouping& groups = *query.grouping;
  // 0 and -0 are one group, and yet a condition can tell them apart.
  const auto is_key = [&](Formula::Field field) {
    return field.source == groups.id && field.column < groups.keys.size() &&
           groups.keys[field.column]->type != Column::Type::kNumber;
  };
  std::erase_if(query.having, [&](const FormulaPtr& condition) {
    if (condition->reads.empty() || !std::ranges::all_of(condition->reads, is_key)) return false;
    query.filters.push_back(Substituted(condition, [&](const FormulaPtr& part) -> FormulaPtr {
      const auto* field = part->As<Formula::Field>();
      return field != nullptr && is_key(*field) ? groups.keys[field->column] : nullptr;
    }));
    return true;
  });
}

}  // namespace cuboid
