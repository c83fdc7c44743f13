#include "server/statements/select.h"

#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/data/conversion.h"
#include "optimizer/bind/binder.h"
#include "optimizer/query_bind/from_binder.h"
#include "optimizer/query_bind/query_binder.h"
#include "server/query/join_check.h"
#include "server/query/query_runner.h"

namespace cuboid {
namespace {

std::vector<BoundValue> BindItems(const syntax::Select& select, StatementContext& context) {
  Binder binder(context);
  binder.Define(select.with);
  std::vector<BoundValue> terms;
  terms.reserve(select.items.size());
  for (const syntax::Select::Item& item : select.items) terms.push_back(binder.Bind(*item.value));
  return terms;
}

// One matrix, or one row of numbers and strings.
void RunWithoutFrom(const syntax::Select& select, const Destination& destination,
                    StatementContext& context) {
  const std::vector<BoundValue> terms = BindItems(select, context);
  if (destination.is_file && terms.size() == 1 && terms[0].is_null() && !select.items[0].alias) {
    throw Error(ErrorCode::kArgument, "there is nothing to write: this is NULL")
        .At(terms[0].position);
  }
  std::vector<NodePtr> numbers;
  for (const BoundValue& term : terms) {
    if (!term.is_numeric()) continue;
    const NodePtr& node = numbers.emplace_back(term.Numeric("a result"));
    const bool one_cell = node->shape() == Shape{1, 1};
    const bool as_matrix =
        !one_cell || (!select.items[0].alias && (!node->is_number || destination.is_file));
    if (terms.size() == 1 && as_matrix) {
      destination.matrix(node);
      return;
    }
    if (one_cell) continue;
    throw Error(ErrorCode::kShape,
                Format("SELECT shows one matrix or a row of numbers, and {} is not alone",
                       DescribeWithShape(*node)),
                "give it a SELECT of its own")
        .At(term.position);
  }
  const std::vector<double> values = context.driver().ComputeAll(numbers);
  auto next = values.begin();
  const Overloaded datum{[&](const NodePtr&) -> Datum { return *next++; },
                         [](const auto& plain) -> Datum { return plain; }};
  Table table{.rows = {{}}};
  for (size_t n = 0; n < terms.size(); ++n) {
    const syntax::Select::Item& item = select.items[n];
    table.columns.push_back({item.alias ? item.alias->text : item.text,
                             terms[n].is_string() ? Column::Type::kText : Column::Type::kNumber});
    Datum& value = table.rows.front().emplace_back(std::visit(datum, terms[n].value));
    const auto* parameter = std::get_if<syntax::Parameter>(&item.value->form);
    if (const auto type =
            parameter != nullptr ? context.ParameterType(parameter->name) : std::nullopt)
      value = Converted(value, std::exchange(table.columns.back().type, *type), *type,
                        /*may_round=*/false);
  }
  destination.table(*SourceOf(HoldRows(table)));
}

// Null unless it is `SELECT t`, of a stored table.
RelationPtr TableShownBy(const syntax::Select& select, StatementContext& context,
                         ClientPort& client) {
  if (!select.is_plain() || select.items.size() != 1 || select.items[0].alias ||
      !select.with.empty())
    return nullptr;
  const syntax::Expression& item = *select.items[0].value;
  Binder binder(context);
  QueryRunner queries(context, client);
  return PointingAt(item.begin, [&] { return TableIn(item, binder, queries); });
}

void RunCheckingJoins(Query query, const std::function<void(TableSource&)>& read,
                      QueryRunner& queries, ClientPort& client) {
  JoinCheck joins(query);
  read(*joins.Watching(*queries.Run(std::move(query))));
  for (const std::string& name : joins.Fruitless(queries)) {
    client.SendNotice(
        Format("warning: no row of {} matched; ids match only if they are spelled alike, leading "
               "zeros too",
               name));
  }
}

}  // namespace

void RunSelect(const syntax::Select& select, const Destination& destination,
               StatementContext& context, ClientPort& client) {
  if (RelationPtr table = TableShownBy(select, context, client)) {
    destination.table(*SourceOf(std::move(table)));
    return;
  }
  if (select.is_plain()) {
    RunWithoutFrom(select, destination, context);
    return;
  }
  QueryRunner queries(context, client);
  Query query = BindQuery(select, Binder(context), queries);
  ShowTestsAsNumbers(query);
  RunCheckingJoins(std::move(query), destination.table, queries, client);
}

void RunAsQuery(const syntax::Select& select, const std::function<void(TableSource&)>& read,
                StatementContext& context, ClientPort& client) {
  if (RelationPtr table = TableShownBy(select, context, client)) {
    read(*SourceOf(std::move(table)));
    return;
  }
  QueryRunner queries(context, client);
  RunCheckingJoins(BindQuery(select, Binder(context), queries), read, queries, client);
}

std::vector<NodePtr> NeedsOf(const syntax::Select& select, StatementContext& context,
                             ClientPort& client) {
  if (TableShownBy(select, context, client)) return {};
  if (!select.is_plain()) {
    QueryRunner queries(context, client);
    Query query = BindQuery(select, Binder(context), queries);
    queries.Plan(query);
    return Needs(query);
  }
  std::vector<NodePtr> nodes;
  for (const BoundValue& term : BindItems(select, context)) {
    if (term.is_numeric()) nodes.push_back(term.Numeric("a result"));
  }
  return nodes;
}

}  // namespace cuboid
