#pragma once

#include "optimizer/query/query_context.h"

// The rules of `PushDown`. Each is about one of a query's sources, which is `Source::Cells` and
// which no outer join can lack.
namespace cuboid {

// Work along a whole axis pays only if the axis is short, or no longer than the cells are many.
bool IsWorthVisiting(int64_t length, const Node& matrix);

// Conditions on one axis pick its rows or columns.
void PushDownAxis(Query& query, Source& source, bool rows, QueryContext& context);
// Conditions on the value become a mask.
void PushDownValues(Query& query, Source& source);
// The first n cells of a dense matrix are in its first rows, and the best n of any matrix are among
// the best n of each row.
void PushDownLimit(const Query& query, Source& source, BindContext& context);
// Aggregates of the value are reductions, if all else reads one axis at most. The source becomes
// `Source::Lanes`, and the groups merge the totals of their lanes.
void PushDownAggregates(Query& query, Source& source, BindContext& context);

}  // namespace cuboid
