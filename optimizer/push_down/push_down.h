#pragma once

#include "optimizer/query/query_context.h"

namespace cuboid {

// Moves what it can of the filters, the joins, the limit and the aggregates into the matrix
// expressions, in the queries within it too. So fewer cells are computed, and fewer leave the
// workers. The answer stays the same. It may run small queries to learn which rows matter.
void PushDown(Query& query, QueryContext& context);

}  // namespace cuboid
