#pragma once

#include "optimizer/bind/binder.h"
#include "optimizer/query/query_context.h"
#include "optimizer/query_bind/scope.h"

namespace cuboid {

// `binder` has the names that WITH has defined so far. `outer` has the columns of the queries
// around it, and may be null.
Query BindQuery(const syntax::Select& select, const Binder& binder, QueryContext& context,
                const Scope* outer = nullptr);

// One within an expression, without the work that is not needed of it.
Query BindSubquery(const syntax::Select& select, const Binder& binder, RowsNeeded needed,
                   QueryContext& context);

// For a client or a file: an output that is only a test gives 1 or 0, as it does for a matrix.
void ShowTestsAsNumbers(Query& query);

}  // namespace cuboid
