#pragma once

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

// Statistics of each column of one matrix with each of another. Sparse
// operands stay sparse, and a mean far larger than the spread costs no digits.
namespace cuboid {

struct ColumnPairs {
  NodePtr left;
  NodePtr right;  // null for `left` again
  // Null, or else there is no `right`: a pair then has the rows where this is not zero for both.
  NodePtr mask;
};

NodePtr MakeCovariance(const ColumnPairs& pairs, double ddof, BindContext& context);
NodePtr MakeCorrelation(const ColumnPairs& pairs, BindContext& context);

}  // namespace cuboid
