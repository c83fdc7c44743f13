#pragma once

#include <span>
#include <vector>

#include "optimizer/query/query.h"

namespace cuboid {

// The UNION, EXCEPT and INTERSECT of a query with the `others`, one for each compound. INTERSECT
// binds tighter. UNION ALL gives its parts one after another, and the rest are sorted.
Query Combine(Query first, std::span<const syntax::Select::Compound> compounds,
              std::vector<Query> others);

}  // namespace cuboid
