#include <algorithm>
#include <utility>

#include "optimizer/push_down/rules.h"
#include "optimizer/push_down/run_ahead.h"

namespace cuboid {
namespace {

struct SetTest {
  FormulaPtr key;
  Query set;
};

// EXISTS (SELECT … WHERE id = key) is key IN (SELECT id …), where NULL counts as false.
std::optional<SetTest> SetTestOfExists(Query set, SourceId source) {
  if (set.grouping || set.limit || set.offset > 0 || !set.qualify.empty()) return std::nullopt;
  for (auto filter = set.filters.begin(); filter != set.filters.end(); ++filter) {
    const std::optional<JoinKey> key = JoinKeyOf(**filter, source);
    if (!key) continue;
    set.filters.erase(filter);
    return SetTest{key->own,
                   {.sources = std::move(set.sources),
                    .filters = std::move(set.filters),
                    .names = {"id"},
                    .outputs = {key->other}}};
  }
  return std::nullopt;
}

std::optional<SetTest> SetTestOf(const Formula& condition, SourceId source) {
  using enum Formula::Subquery::Test;
  const auto* subquery = condition.As<Formula::Subquery>();
  if (subquery == nullptr || condition.reads.size() != 1 || !condition.Reads(source))
    return std::nullopt;
  if (subquery->test == kExists) return SetTestOfExists(*subquery->query, source);
  if (subquery->test != kContains || condition.operands[0]->reads.empty()) return std::nullopt;
  return SetTest{condition.operands[0], *subquery->query};
}

Query DistinctMembers(Query set) {
  const Column member = set.Columns().front();
  Query members{.sources = {{Source::Nested{std::make_shared<const Query>(std::move(set))}}},
                .names = {member.name},
                .distinct = true};
  members.outputs = {FieldFormula(members.sources[0].Field(0), member.type)};
  return members;
}

}  // namespace

void ListMembers(Query& query, Source& source, QueryContext& context) {
  const bool is_matrix = source.As<Source::Cells>() != nullptr;
  for (FormulaPtr& condition : *ConditionsOn(query, source)) {
    std::optional<SetTest> test = SetTestOf(*condition, source.id);
    if (!test || test->key->type == Column::Type::kNumber ||
        (is_matrix ? ReadsField(*condition, source.Field(Source::Cells::kValue))
                   : !CanFilterWithin(source, test->key)))
      continue;
    const Column::Type type = test->set.outputs.front()->type;
    const auto ids = HoldAhead(DistinctMembers(std::move(test->set)), kMostRowsAhead, context);
    if (FormulaPtr listed = ids ? AmongIds(test->key, *ids, 0, type) : nullptr)
      condition = std::move(listed);
  }
}

}  // namespace cuboid
