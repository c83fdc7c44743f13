#include <algorithm>
#include <map>
#include <utility>

#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {
namespace {

// Queries that read each other twice would unfold exponentially.
constexpr size_t kMostMergedSources = 16;
constexpr int64_t kLargestMergedFormula = 1000;

bool CanMerge(const Query& nested, const Query& parent) {
  if (nested.sources.empty() || nested.grouping || nested.distinct || nested.limit ||
      nested.offset > 0 || KeepsRightRows(nested) ||
      nested.sources.size() + parent.sources.size() > kMostMergedSources ||
      AnyFormula(nested, &Formula::has_window) || !OuterFields(nested).empty())
    return false;
  // Beside a float32, a constant is rounded and a column is not.
  const auto must_stay = [](const FormulaPtr& output) {
    return output->is_constant() || output->has_subquery;
  };
  const int64_t largest = std::ranges::max(nested.outputs, {}, &Formula::size)->size;
  const auto grows_large = [&](const Formula& formula) {
    return largest > 1 && formula.size * largest > kLargestMergedFormula;
  };
  return std::ranges::none_of(nested.outputs, must_stay) && !AnyFormula(parent, grows_large) &&
         !Needs(nested).empty();
}

// A query that WITH names has the same ids wherever it is used.
Query WithNewIds(Query query) {
  std::map<SourceId, SourceId> ids;
  for (Source& source : query.sources) {
    const SourceId old = std::exchange(source.id, NewSourceId());
    ids[old] = source.id;
  }
  SubstituteInFormulas(query, [&](const FormulaPtr& part) -> FormulaPtr {
    const auto* field = part->As<Formula::Field>();
    if (field == nullptr || !ids.contains(field->source)) return nullptr;
    return FieldFormula({ids[field->source], field->column}, part->type, part->element,
                        part->position);
  });
  return query;
}

}  // namespace

bool MergeNested(Query& query) {
  if (KeepsRightRows(query)) return false;
  const auto merged = std::ranges::find_if(query.sources, [&](const Source& source) {
    const auto* nested = source.As<Source::Nested>();
    return nested != nullptr && source.join == syntax::JoinKind::kInner &&
           CanMerge(*nested->query, query);
  });
  if (merged == query.sources.end()) return false;
  const Query nested = WithNewIds(*merged->As<Source::Nested>()->query);
  SubstituteInFormulas(query, [&](const FormulaPtr& part) {
    const auto* field = part->As<Formula::Field>();
    if (field != nullptr && field->source == merged->id) return nested.outputs[field->column];
    return part->Reads(merged->id) ? nullptr : part;
  });
  query.filters.insert(query.filters.begin(), nested.filters.begin(), nested.filters.end());
  query.sources.insert(query.sources.erase(merged), nested.sources.begin(), nested.sources.end());
  return true;
}

}  // namespace cuboid
