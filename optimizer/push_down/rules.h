#pragma once

#include "optimizer/query/query_context.h"

// The rules of `PushDown`, each in a file of its own. None changes the answer or its order.
namespace cuboid {

// These three bring conditions to where the others find them.

// An outer join whose NULLs WHERE rejects is an inner one. The conditions of inner joins move to
// WHERE.
void SimplifyJoins(Query& query);
// A query in FROM that only joins and filters matrices becomes part of this one. Tells whether one
// did.
bool MergeNested(Query& query);
// A condition on the keys of groups moves from HAVING to WHERE.
void FilterBeforeGrouping(Query& query);

// A condition on the columns of a query in FROM moves into that query.
void FilterWithinNested(Query& query, Source& source);
// Whether it would, for a condition that reads what the formula does.
bool CanFilterWithin(const Source& source, const FormulaPtr& formula);

// IN and EXISTS on an axis of the source become lists of ids.
void ListMembers(Query& query, Source& source, QueryContext& context);
// The other side of a join on an axis of the source runs ahead. If it has few rows, those take its
// place, and a condition lists their ids.
void ListJoinedKeys(Query& query, SourceId id, QueryContext& context);
// A join on labels looks up the other side's ids, and then compares positions.
void JoinByPosition(Query& query);

// The rest are about a `Source::Cells`.

// dense(X) is read from the sparse X.
void LeaveZerosImplicit(Source& source);
// Conditions on one axis pick its rows or columns. Unless it `tests` the lanes, only those count
// that give a range or that the labels' index can answer.
void SelectLanes(Query& query, Source& source, bool rows, bool tests, QueryContext& context);
// Conditions on the value become a mask.
void MaskValues(Query& query, Source& source);
// The first n cells of a dense matrix are in its first rows, and the best n of any matrix are among
// the best n of each row.
void PushDownLimit(const Query& query, Source& source, BindContext& context);
// Aggregates become reductions along an axis, or products with indicators of groups. The source
// becomes `Source::Lanes`, and the groups merge the totals of their lanes.
void AggregateEagerly(Query& query, SourceId id, QueryContext& context);

}  // namespace cuboid
