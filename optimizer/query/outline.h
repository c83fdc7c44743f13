#pragma once

#include <string>
#include <vector>

#include "optimizer/query/query.h"

namespace cuboid {

// One line of what EXPLAIN says of a query.
struct QueryStep {
  bool on_workers = false;
  int depth = 0;       // how many queries are around its own
  std::string action;  // "select", "compute", "read", "join", "filter", "group" and so on
  std::string detail;
};

// The steps of a planned query and of those within it, in about the order in which they happen.
std::vector<QueryStep> Outline(const Query& query);

}  // namespace cuboid
