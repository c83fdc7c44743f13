#pragma once

#include <memory>
#include <string>
#include <vector>

#include "optimizer/query/query_context.h"

namespace cuboid {

// Finds the joins of a query whose two sides have no id in common, as happens when one has lost its
// leading zeros. A result mostly shows that a join has matched. Only the others are tried again.
class JoinCheck {
 public:
  // Of a query that is not yet planned.
  explicit JoinCheck(const Query& query);

  // The same rows, which it looks at as they pass. Both must outlive the result.
  std::unique_ptr<TableSource> Watching(TableSource& result);
  // The names of the sources that those joins add.
  std::vector<std::string> Fruitless(QueryContext& context) const;

 private:
  struct Join {
    std::string name;
    std::vector<Query> probes;      // each has a row if one of its equalities can hold
    bool any_row_shows_it = false;  // that it has matched
    std::vector<size_t> witnesses;  // outputs that show it unless they are NULL or 0
  };
  class Watched;

  std::vector<Join> in_doubt_;
};

}  // namespace cuboid
