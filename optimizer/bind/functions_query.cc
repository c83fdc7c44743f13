#include "optimizer/bind/functions.h"
#include "optimizer/bind/subquery.h"

// For a query that WITH has named. The parser knows these around a SELECT.
namespace cuboid {
namespace {

const RowSet& QueryOf(const Arguments& arguments) {
  const RowSet& rows = arguments["query"].rows;
  if (!rows) throw arguments.Invalid("query", "a SELECT, or a name that WITH gives to one");
  return rows;
}

NodePtr Exists(const Arguments& arguments) { return HasRows(QueryOf(arguments)); }

NodePtr MatrixOfQuery(const Arguments& arguments) {
  return MatrixOfRows(QueryOf(arguments), arguments.context());
}

}  // namespace

std::vector<Function> QueryFunctions() {
  return {
      {"exists", {"query"}, Exists, {"query"}},
      {"matrix", {"query"}, MatrixOfQuery, {"query"}},
  };
}

}  // namespace cuboid
