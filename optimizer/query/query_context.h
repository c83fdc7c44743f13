#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "optimizer/expr/bind_context.h"
#include "optimizer/query/query.h"

namespace cuboid {

// What binding and planning a query need of the world, beyond what matrix expressions do.
class QueryContext {
 public:
  virtual ~QueryContext() = default;

  virtual BindContext& matrices() = 0;
  // A stored table, perhaps as it was then. Null if the name is no table's, or a variable hides it.
  virtual RelationPtr FindTable(const std::string& name, const std::optional<Moment>& moment) = 0;
  virtual RelationPtr ReadFile(const syntax::FileClause& file) = 0;
  // As a timestamp. It is the same in every call.
  virtual int64_t Now() const = 0;
  // Plans a query that reads no outer field, and has the workers do their part of it. The result
  // can be scanned more than once.
  virtual std::unique_ptr<TableSource> Run(Query query) = 0;

  // Cleared once a query that was run ahead has failed, or each query around it would try it again.
  bool runs_ahead = true;
};

}  // namespace cuboid
