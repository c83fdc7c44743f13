#pragma once

#include "optimizer/query/query.h"

// Some calls depend on the order of the rows, as string_agg and row_number do. These have them take
// the query's natural order where their own leaves a choice.
namespace cuboid {

// Before it is grouped.
void BreakTiesOfAggregates(Query& query);
// After that.
void BreakTiesOfWindows(Query& query);

}  // namespace cuboid
