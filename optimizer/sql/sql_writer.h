#pragma once

#include <functional>

#include "core/exchange/sql_program.h"
#include "optimizer/query/query.h"

namespace cuboid {

// Gives the rows of a `Source::Cells` or a `Source::Lanes`, once the workers have computed it.
using MatrixRelations = std::function<RelationPtr(const Source&)>;

// The query in DuckDB's SQL, which gives its outputs in its order.
SqlProgram WriteSql(const Query& query, const MatrixRelations& relation_of);

}  // namespace cuboid
