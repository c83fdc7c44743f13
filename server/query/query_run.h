#pragma once

#include <vector>

#include "core/exchange/sql_program.h"
#include "optimizer/query/query.h"
#include "server/session/statement_context.h"

namespace cuboid {

// A query whose matrices the workers have computed. The relational engine does the rest, as their
// cells stream through the coordinator. It can be scanned more than once.
class QueryRun final : public TableSource {
 public:
  // `context` must outlive it. It adds to `work`, if there is one.
  QueryRun(Query query, StatementContext& context, std::shared_ptr<QueryWork> work);

  const std::vector<Column>& columns() const override { return columns_; }
  void Scan(const BatchSink& consume) override;

 private:
  StatementContext& context_;
  std::vector<Column> columns_;
  // For each column that the engine gives as positions. Only the rows that it keeps need labels.
  std::vector<LabelLookupPtr> labels_;
  SqlProgram program_;
  std::shared_ptr<QueryWork> work_;
};

}  // namespace cuboid
