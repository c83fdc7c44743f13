#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/bind/functions.h"
#include "optimizer/expr/label_rules.h"

namespace cuboid {

struct ListedIds {
  Labels ids;                      // they may repeat
  std::vector<int64_t> positions;  // of each, or `Labels::kNotFound`
};

// Reads the query or the list that is the argument `rows` or `cols`, and finds its ids on the axis.
// Text and integers match if they are spelled alike. On an axis without labels, ids are positions.
// A NULL is an error if the order is needed, and else passed over.
ListedIds FindListedIds(const Arguments& arguments, const Axis& axis, RowsNeeded needed);

}  // namespace cuboid
