#pragma once

#include <chrono>

#include "optimizer/query/query_context.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// Gives a statement's queries their tables and files, and runs them. Cheap to make.
class QueryRunner final : public QueryContext {
 public:
  // The references must outlive it, and the results of its queries.
  QueryRunner(StatementContext& context, ClientPort& client) : context_(context), client_(client) {}

  // Pushes it down, unless the optimizer is off. Under EXPLAIN it gives where its work is counted.
  std::shared_ptr<QueryWork> Plan(Query& query);

  // Its rows, for a query to read: in memory if they are few, and else on the workers.
  RelationPtr Hold(TableSource& source);

  BindContext& matrices() override { return context_; }
  RelationPtr FindTable(const std::string& name, const std::optional<Moment>& moment) override;
  RelationPtr ReadFile(const syntax::FileClause& file) override;
  int64_t Now() const override { return start_.time_since_epoch().count(); }
  std::unique_ptr<TableSource> Run(Query query) override;

 private:
  StatementContext& context_;
  ClientPort& client_;
  std::chrono::sys_time<std::chrono::microseconds> start_ =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  bool is_planning_ = false;
};

}  // namespace cuboid
