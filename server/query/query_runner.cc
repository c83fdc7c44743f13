#include "server/query/query_runner.h"

#include <utility>

#include "optimizer/push_down/push_down.h"
#include "server/query/query_run.h"
#include "server/session/user_file.h"

namespace cuboid {

void QueryRunner::Plan(Query& query) {
  if (context_.state().settings.planning.optimize) PushDown(query, *this);
}

RelationPtr QueryRunner::FindTable(const std::string& /*name*/,
                                   const std::optional<Moment>& /*moment*/) {
  return nullptr;
}

RelationPtr QueryRunner::ReadFile(const syntax::FileClause& file) {
  const UserFile user_file(file, context_, client_);
  const std::unique_ptr<TableSource> table = user_file.OpenTable();
  std::vector<Batch> batches;
  table->Scan([&](const Batch& batch) { batches.push_back(batch); });
  return HoldBatches(table->columns(), std::move(batches));
}

std::unique_ptr<TableSource> QueryRunner::Run(Query query) {
  Plan(query);
  return std::make_unique<QueryRun>(std::move(query), context_);
}

}  // namespace cuboid
