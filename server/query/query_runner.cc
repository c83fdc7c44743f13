#include "server/query/query_runner.h"

#include <algorithm>
#include <utility>

#include "core/base/finally.h"
#include "optimizer/push_down/push_down.h"
#include "server/query/query_run.h"
#include "server/session/user_file.h"

namespace cuboid {
namespace {

// The result of a query without FROM, if binding it has computed all of it.
std::optional<Table> ConstantResult(const Query& query) {
  if (!query.sources.empty() || !std::ranges::all_of(query.outputs, &Formula::is_constant))
    return std::nullopt;
  Table result{query.Columns()};
  if (query.limit == 0 || query.offset > 0) return result;
  Row& row = result.rows.emplace_back();
  row.reserve(query.outputs.size());
  for (const FormulaPtr& output : query.outputs)
    row.push_back(output->As<Formula::Constant>()->value);
  return result;
}

}  // namespace

std::shared_ptr<QueryWork> QueryRunner::Plan(Query& query) {
  const bool is_ahead = std::exchange(is_planning_, true);
  const Finally restore([&] { is_planning_ = is_ahead; });
  if (context_.state().settings.planning.optimize) PushDown(query, *this);
  std::optional<Explanation>& explanation = context_.driver().explanation();
  return explanation ? explanation->AddQuery(query, is_ahead) : nullptr;
}

RelationPtr QueryRunner::Hold(TableSource& source) {
  const std::string name = "a query's input";
  const std::vector<Column>& columns = source.columns();
  TableWriter writer =
      context_.ReviseTable(context_.OpenTable(EmptyTable(columns), name), /*to_be_stored=*/false);
  source.Scan([&](const Batch& batch) { writer.Add(batch, {0, batch.rows}); });
  if (std::optional<Batch> few = writer.TakeIfUnsent())
    return HoldBatches(columns, {*std::move(few)});
  return context_.OpenTable(std::move(writer).Finish(), name);
}

RelationPtr QueryRunner::FindTable(const std::string& name, const std::optional<Moment>& moment) {
  if (context_.state().variables.contains(name) || !context_.IsTable(name)) return nullptr;
  return context_.OpenTable(
      moment ? context_.StoredAt(name, *moment).second : context_.Stored(name), name);
}

RelationPtr QueryRunner::ReadFile(const syntax::FileClause& file) {
  const UserFile user_file(file, context_, client_);
  return Hold(*user_file.OpenTable());
}

std::unique_ptr<TableSource> QueryRunner::Run(Query query) {
  if (const std::optional<Table> result = ConstantResult(query)) return SourceOf(HoldRows(*result));
  std::shared_ptr<QueryWork> work = Plan(query);
  return std::make_unique<QueryRun>(std::move(query), context_, std::move(work));
}

}  // namespace cuboid
