#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "parser/syntax.h"
#include "server/query/query_runner.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// The statements that make a stored table, or change its rows.
class TableStatements {
 public:
  // The references must outlive it.
  TableStatements(StatementContext& context, ClientPort& client)
      : context_(context), client_(client), queries_(context, client) {}

  // It is not stored yet.
  MatrixPtr Make(const syntax::CreateTable& create);
  // The name is a table's. They tell how many rows they were about.
  int64_t Change(const syntax::Insert& insert);
  int64_t Change(const syntax::Update& update);
  int64_t Change(const syntax::Delete& deletion);

 private:
  using Reading = std::function<void(TableSource&)>;
  using Edit = std::function<int64_t(const TableReaderPtr&, TableWriter&)>;

  // Stores the next version, unless `edit` was about no row.
  int64_t Revise(const syntax::Identifier& name, const Edit& edit);

  // These have `read` called with the rows, in as many columns as are `wanted`, if any are.
  void ReadRows(std::monostate, std::span<const Column> wanted, const Reading& read);
  void ReadRows(std::span<const syntax::Insert::Tuple> tuples, std::span<const Column> wanted,
                const Reading& read);
  void ReadRows(const syntax::FileClause& file, std::span<const Column> wanted,
                const Reading& read);
  void ReadRows(const syntax::SelectPtr& select, std::span<const Column> wanted,
                const Reading& read);

  StatementContext& context_;
  ClientPort& client_;
  QueryRunner queries_;
};

// For a statement that changes a table or a matrix, and finds that it is no longer as it was.
Error ChangedByCall(const syntax::Identifier& name);

}  // namespace cuboid
