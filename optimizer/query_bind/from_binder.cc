#include "optimizer/query_bind/from_binder.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "optimizer/expr/selection.h"
#include "optimizer/query_bind/formula_binder.h"
#include "optimizer/query_bind/query_binder.h"

namespace cuboid {
namespace {

using ItemKind = Scope::Item::Kind;

void AddSource(Source source, Scope::Item item, size_t position, Scope& scope, Query& query) {
  if (source.name.empty()) source.name = item.alias;
  std::ranges::copy(item.order, std::back_inserter(query.natural_order));
  scope.Add(std::move(item), position);
  query.sources.push_back(std::move(source));
}

FormulaPtr LabelOrPosition(const FormulaPtr& position, const LabelLookupPtr& labels) {
  return labels ? MakeFormula(Formula::LabelAt{labels}, {position}, labels->type(), 0) : position;
}

// The name by which an item of FROM goes if it has no alias.
std::string OwnName(const syntax::Expression& origin) {
  if (const auto* as_of = std::get_if<syntax::AsOf>(&origin.form)) return as_of->name.text;
  const auto* name = std::get_if<syntax::Name>(&origin.form);
  return name != nullptr ? name->text : "";
}

void BindOrigin(const syntax::Source& source, Binder& binder, QueryContext& context, Scope& scope,
                Query& query) {
  const syntax::Expression& origin = *source.origin.path;
  std::string alias = source.alias ? source.alias->text : OwnName(origin);
  const size_t position = source.alias ? source.alias->position : origin.begin;
  if (const QueryPtr nested = QueryIn(origin, binder, context, scope.outer())) {
    AddNested(*nested, std::move(alias), position, scope, query);
  } else if (RelationPtr table = TableIn(origin, binder, context)) {
    AddTable(std::move(table), std::move(alias), position, scope, query);
  } else {
    const BoundValue term = binder.Bind(origin);
    // A path that is a parameter and looks like a number arrives as one.
    const bool is_path =
        term.is_string() || (std::holds_alternative<syntax::Parameter>(origin.form) &&
                             !query.sources.empty() && term.Numeric("what is joined")->is_number);
    if (is_path) {
      AddTable(context.ReadFile(source.origin), std::move(alias), position, scope, query,
               ItemKind::kFile);
      return;
    }
    AddMatrix(term.Numeric("what follows FROM"), std::move(alias), position, context.matrices(),
              scope, query);
  }
  if (source.origin.options.empty()) return;
  throw Error(ErrorCode::kArgument, "only a file takes options")
      .At(source.origin.options.front().name.position);
}

// `earlier` has the columns of those names in the items before the latest.
void JoinUsing(const syntax::Source& source, std::span<const FormulaPtr> earlier, Scope& scope,
               Query& query) {
  for (size_t n = 0; n < earlier.size(); ++n) {
    const syntax::Identifier& name = source.shared[n];
    const FormulaPtr own = Scope::FindIn(scope.items().back(), name);
    if (!earlier[n] || !own) {
      throw Error(ErrorCode::kName, Format("the {} side of the join has no column named {}",
                                           own ? "left" : "right", name.text))
          .At(name.position);
    }
    PointingAt(name.position, [&] {
      query.sources.back().on.push_back(Operate(CellOp::kEqual, {earlier[n], own}, name.position));
      FormulaPtr merged = source.join == syntax::JoinKind::kRight ? own : earlier[n];
      if (source.join == syntax::JoinKind::kFull) {
        const bool alike = own->is_text() == merged->is_text();
        merged =
            Operate(CellOp::kCoalesce,
                    alike ? std::vector{merged, own} : query.sources.back().on.back()->operands,
                    name.position);
      }
      scope.Merge(name.text, merged);
    });
  }
}

// After a RIGHT or FULL JOIN, the rows that lack the earlier items come last. A query's own keys
// cannot tell those, since they may be NULL, so it gets one more that never is.
void OrderUnmatchedLast(const Scope& scope, Query& query) {
  query.natural_order.clear();
  for (size_t n = 0; n < query.sources.size(); ++n) {
    Source& source = query.sources[n];
    if (auto* nested = source.As<Source::Nested>()) {
      Query marked = *nested->query;
      query.natural_order.push_back(
          {FieldFormula(source.Field(marked.outputs.size()), Column::Type::kInteger)});
      marked.outputs.push_back(ConstantFormula(int64_t{0}, 0));
      nested->query = std::make_shared<const Query>(std::move(marked));
    }
    std::ranges::copy(scope.items()[n].order, std::back_inserter(query.natural_order));
  }
}

// Of the latest item of FROM. DuckDB cannot turn such a subquery into a join.
void CheckOuterJoin(const Query& query) {
  const Source& latest = query.sources.back();
  const auto is_own = [&](Formula::Field field) {
    return std::ranges::count(query.sources, field.source, &Source::id) > 0;
  };
  if (latest.join == syntax::JoinKind::kInner) return;
  for (const FormulaPtr& condition : latest.on) {
    if (std::ranges::all_of(condition->reads, is_own)) continue;
    throw Error(ErrorCode::kArgument, "the ON of an outer join cannot read the query around it",
                "filter its side in a subquery of FROM, or in WHERE")
        .At(condition->position);
  }
  if (latest.join == syntax::JoinKind::kFull && !OuterFields(query).empty())
    throw Error(ErrorCode::kArgument, "the sides of a FULL JOIN cannot read the query around it");
}

}  // namespace

RelationPtr TableIn(const syntax::Expression& origin, Binder& binder, QueryContext& context) {
  const std::string name = OwnName(origin);
  if (name.empty() || binder.Defines(name)) return nullptr;
  RelationPtr present = context.FindTable(name, std::nullopt);
  const auto* as_of = std::get_if<syntax::AsOf>(&origin.form);
  return present && as_of != nullptr ? context.FindTable(name, binder.BindMoment(*as_of)) : present;
}

QueryPtr QueryIn(const syntax::Expression& origin, const Binder& binder, QueryContext& context,
                 const Scope* outer) {
  const auto* subquery = std::get_if<syntax::Subquery>(&origin.form);
  if (subquery != nullptr && subquery->use == syntax::Subquery::Use::kPlain)
    return std::make_shared<const Query>(BindQuery(*subquery->query, binder, context, outer));
  const auto* name = std::get_if<syntax::Name>(&origin.form);
  NamedQuery* named = name != nullptr ? binder.QueryNamed(name->text) : nullptr;
  if (named == nullptr) return nullptr;
  if (!named->bound)
    named->bound = std::make_shared<const Query>(BindQuery(named->select, named->binder, context));
  return named->bound;
}

void BindSource(const syntax::Source& source, Binder& binder, QueryContext& context, Scope& scope,
                Query& query) {
  std::vector<FormulaPtr> earlier;
  earlier.reserve(source.shared.size());
  for (const syntax::Identifier& name : source.shared) earlier.push_back(scope.FindOwn(name));
  PointingAt(source.origin.path->begin, [&] { BindOrigin(source, binder, context, scope, query); });
  query.sources.back().join = source.join;
  if (query.MayLack(0)) OrderUnmatchedLast(scope, query);
  if (source.on) {
    query.sources.back().on =
        FormulaBinder(query, scope, binder, context).BindConditions(source.on.get(), {"ON"});
  }
  JoinUsing(source, earlier, scope, query);
  PointingAt(source.origin.path->begin, [&] { CheckOuterJoin(query); });
}

void AddMatrix(const NodePtr& matrix, std::string alias, size_t position, BindContext& context,
               Scope& scope, Query& query) {
  using Cells = Source::Cells;
  const auto open = [&](const LabelSetPtr& labels) {
    return labels ? std::make_shared<LabelLookup>(context.OpenLabels(labels)) : nullptr;
  };
  Source source{Cells{WithoutLabels(matrix)}};
  const FormulaPtr row = FieldFormula(source.Field(Cells::kRow), Column::Type::kInteger);
  const FormulaPtr col = FieldFormula(source.Field(Cells::kCol), Column::Type::kInteger);
  Scope::Item item{std::move(alias),
                   ItemKind::kMatrix,
                   {{"row", LabelOrPosition(row, open(matrix->type.row_labels))},
                    {"col", LabelOrPosition(col, open(matrix->type.col_labels))},
                    {"value", FieldFormula(source.Field(Cells::kValue), Column::Type::kNumber,
                                           matrix->type.element)},
                    {"row_index", row},
                    {"col_index", col}},
                   {{row}, {col}}};
  AddSource(std::move(source), std::move(item), position, scope, query);
}

void AddTable(RelationPtr table, std::string alias, size_t position, Scope& scope, Query& query,
              ItemKind kind) {
  const std::vector<Column>& columns = table->columns();
  Source source{Source::Rows{std::move(table)}};
  Scope::Item item{.alias = std::move(alias),
                   .kind = kind,
                   .order = {{FieldFormula(source.Field(columns.size()), Column::Type::kInteger)}}};
  for (size_t n = 0; n < columns.size(); ++n)
    item.columns.push_back({columns[n].name, FieldFormula(source.Field(n), columns[n].type)});
  AddSource(std::move(source), std::move(item), position, scope, query);
}

void AddNested(Query nested, std::string alias, size_t position, Scope& scope, Query& query) {
  // A name of WITH stands for its query each time, so a short text can double it again and again.
  constexpr int64_t kMostQueries = 5000;
  ForEachQuery(nested, [&, count = int64_t{0}](const Query&) mutable {
    if (++count > kMostQueries)
      throw Error(ErrorCode::kLimit,
                  Format("the query unfolds to more than {} SELECTs", kMostQueries));
  });
  Source source{Source::Nested{}};
  Scope::Item item{std::move(alias)};
  const std::vector<LabelLookupPtr> labels = DeferLabels(nested);
  for (size_t n = 0; n < nested.names.size(); ++n) {
    const Formula& output = *nested.outputs[n];
    item.columns.push_back(
        {nested.names[n],
         LabelOrPosition(FieldFormula(source.Field(n), output.type, output.element), labels[n])});
  }
  item.order = ExportOrder(nested, source.id);
  source.form = Source::Nested{std::make_shared<const Query>(std::move(nested))};
  AddSource(std::move(source), std::move(item), position, scope, query);
}

std::vector<SortKey> ExportOrder(Query& query, SourceId source) {
  std::vector<SortKey> order;
  for (const std::vector<SortKey>* keys : {&query.order_by, &query.natural_order}) {
    for (const auto& [key, direction] : *keys) {
      const auto is_it = [&](const FormulaPtr& output) { return AreSame(*output, *key); };
      const size_t column = std::ranges::find_if(query.outputs, is_it) - query.outputs.begin();
      if (column == query.outputs.size()) query.outputs.push_back(key);
      order.push_back({FieldFormula({source, column}, key->type, key->element), direction});
    }
  }
  return order;
}

}  // namespace cuboid
