// A semi-join reduction, as in "Using Semi-Joins to Solve Relational Queries".

#include <algorithm>
#include <utility>

#include "optimizer/push_down/rules.h"
#include "optimizer/push_down/run_ahead.h"
#include "optimizer/push_down/work.h"

namespace cuboid {
namespace {

// The most ids that are worth listing for the key, which may be none.
int64_t MostKeys(const Query& query, const Source& source, const FormulaPtr& key) {
  if (key->type == Column::Type::kNumber) return 0;
  if (source.As<Source::Cells>() != nullptr) {
    const size_t column = key->reads.front().column;
    if (column == Source::Cells::kValue) return 0;
    return MostWorthSelecting(query, source, /*rows=*/column == Source::Cells::kRow);
  }
  constexpr int64_t kFewKeys = 1 << 12;
  return CanFilterWithin(source, key) ? kFewKeys : 0;
}

// The sources that `other` reads, and those that equalities join to them. Empty unless all can run
// ahead for less than the work that they are to save.
SourceIds SideOf(const Query& query, const Source& source, const Formula& other,
                 int64_t most_keys) {
  const double work = WorkOf(source);
  SourceIds cheap;
  for (const Source& any : query.sources) {
    const bool has_many_cells = any.As<Source::Cells>() != nullptr && RowsOf(any) > Real(most_keys);
    if (any.id != source.id && any.join == syntax::JoinKind::kInner && !has_many_cells &&
        WorkOf(any) <= work)
      cheap.insert(any.id);
  }
  if (!ReadsOnly(other, cheap)) return {};
  SourceIds side;
  const auto add = [&](const Formula& formula) {
    for (const Formula::Field field : formula.reads) side.insert(field.source);
  };
  add(other);
  for (size_t known = 0; std::exchange(known, side.size()) < side.size();) {
    for (const FormulaPtr& filter : query.filters) {
      if (filter->Applies(CellOp::kEqual) && ReadsOnly(*filter, cheap) && ReadsAny(*filter, side))
        add(*filter);
    }
  }
  return side;
}

bool MayHaveFewRows(const Query& side, int64_t most_keys) {
  const auto is_filter = [](const FormulaPtr& filter) {
    return !filter->Applies(CellOp::kEqual) ||
           filter->reads.front().source == filter->reads.back().source;
  };
  const auto may_be_small = [&](const Source& source) {
    return RowsOf(source) <= Real(most_keys) || source.As<Source::Nested>() != nullptr ||
           source.As<Source::Combined>() != nullptr;
  };
  return std::ranges::any_of(side.filters, is_filter) ||
         std::ranges::all_of(side.sources, may_be_small);
}

void ListKeys(Query& query, const Source& source, const JoinKey& key, QueryContext& context) {
  const int64_t most_keys = MostKeys(query, source, key.own);
  const SourceIds sources =
      most_keys > 0 ? SideOf(query, source, *key.other, most_keys) : SourceIds();
  if (sources.empty()) return;
  Query rest = query;
  Query side = Detach(rest, sources);
  if (!MayHaveFewRows(side, most_keys)) return;

  Exports exports(side, query);
  exports.Add(key.other);
  SubstituteInFormulas(rest, [&](const FormulaPtr& part) {
    if (!ReadsAny(*part, sources)) return part;
    return part->As<Formula::Field>() != nullptr ? exports.Add(part) : nullptr;
  });
  std::vector<Column> columns = side.Columns();
  std::optional<std::vector<Batch>> rows = HoldAhead(std::move(side), most_keys, context);
  const FormulaPtr listed = rows ? AmongIds(key.own, *rows, 0, key.other->type) : nullptr;
  if (!rows || !listed) return;

  rest.sources.insert(rest.sources.begin(),
                      {.form = Source::Rows{HoldBatches(std::move(columns), std::move(*rows))},
                       .id = exports.id()});
  ConditionsOn(rest, *FindSource(rest, source.id))->push_back(listed);
  query = std::move(rest);
}

}  // namespace

void ListJoinedKeys(Query& query, SourceId id, QueryContext& context) {
  if (KeepsRightRows(query) || query.sources.size() < 2 ||
      WorkOf(*FindSource(query, id)) < kLeastWorkToSave)
    return;
  // Each field has one turn. A success replaces the conditions, so they are searched anew.
  std::set<Formula::Field> tried;
  const auto next_key = [&]() -> std::optional<JoinKey> {
    for (const FormulaPtr& condition : *ConditionsOn(query, *FindSource(query, id))) {
      std::optional<JoinKey> key = JoinKeyOf(*condition, id);
      if (key && tried.insert(key->own->reads.front()).second) return key;
    }
    return std::nullopt;
  };
  while (const std::optional<JoinKey> key = next_key())
    ListKeys(query, *FindSource(query, id), *key, context);
}

}  // namespace cuboid
