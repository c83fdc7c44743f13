#pragma once

#include <optional>

#include "optimizer/query/query_context.h"

namespace cuboid {

// The rows or the columns of a matrix, in groups that the rest of a query cannot tell apart.
struct AxisGroups {
  // Sparse, with a row for each group. A cell says how many rows the joins make of that lane. It is
  // null if there is one group, and the matrix has been narrowed to that.
  NodePtr indicator;
};

// Runs ahead the joins and conditions that hang on one axis of a `Source::Cells`, and takes them
// out of the query. A table of the groups takes their place, and the axis's field then stands for
// the number of a group. Gives nothing and changes nothing unless there are at most `most_groups`,
// and far fewer than lanes. With a `most_groups` of 0, it can only narrow the matrix.
std::optional<AxisGroups> GroupAxis(Query& query, SourceId source, bool rows, int64_t most_groups,
                                    QueryContext& context);

}  // namespace cuboid
