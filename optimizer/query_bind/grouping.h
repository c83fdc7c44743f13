#pragma once

#include <vector>

#include "optimizer/query/query_context.h"

namespace cuboid {

// Gives the query its `Grouping`, and has the parts after that read the groups' fields. Those may
// use a column that is no key if the keys settle it, as `col` settles the title that a unique id
// joins to it. Throws for any other.
void Group(Query& query, std::vector<FormulaPtr> keys, QueryContext& context);

}  // namespace cuboid
