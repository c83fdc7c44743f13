#include "server/statements/select.h"

#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "optimizer/bind/binder.h"
#include "server/query/query_run.h"
#include "server/session/user_file.h"

namespace cuboid {
namespace {

class OneRow final : public TableSource {
 public:
  void Add(std::string name, Datum value) {
    const bool text = std::holds_alternative<std::string>(value);
    columns_.push_back({std::move(name), text ? Column::Type::kText : Column::Type::kNumber});
    row_.push_back(std::move(value));
  }

  const std::vector<Column>& columns() const override { return columns_; }
  void ScanRows(const std::function<void(const Row&)>& consume) override { consume(row_); }

 private:
  std::vector<Column> columns_;
  Row row_;
};

Query Prepare(const syntax::Select& select, StatementContext& context, ClientPort& client) {
  const TableReader read = [&](const syntax::FileClause& file) {
    return UserFile(file, context, client).ReadTable();
  };
  Query query = BindQuery(select, read, context);
  if (context.state().settings.planning.optimize) PushDown(query, context);
  return query;
}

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
  OneRow row;
  for (size_t n = 0; n < terms.size(); ++n) {
    const syntax::Select::Item& item = select.items[n];
    row.Add(item.alias ? item.alias->text : item.text, std::visit(datum, terms[n].value));
  }
  destination.table(row);
}

}  // namespace

void RunSelect(const syntax::Select& select, const Destination& destination,
               StatementContext& context, ClientPort& client) {
  if (!select.from) {
    RunWithoutFrom(select, destination, context);
    return;
  }
  const Query query = Prepare(select, context, client);
  QueryRun run(query, context);
  destination.table(run);
  for (const std::string& name : run.FruitlessJoins()) {
    client.SendNotice(
        Format("warning: no row of {} matched; ids match only if they are spelled alike, leading "
               "zeros too",
               name));
  }
}

std::vector<NodePtr> NeedsOf(const syntax::Select& select, StatementContext& context,
                             ClientPort& client) {
  if (select.from) return Prepare(select, context, client).Needs();
  std::vector<NodePtr> nodes;
  for (const BoundValue& term : BindItems(select, context)) {
    if (term.is_numeric()) nodes.push_back(term.Numeric("a result"));
  }
  return nodes;
}

}  // namespace cuboid
