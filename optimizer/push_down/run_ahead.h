#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "optimizer/push_down/conditions.h"
#include "optimizer/query/query_context.h"

// Small queries that run while a large one is planned.
namespace cuboid {

// The coordinator holds what they give.
inline constexpr int64_t kMostRowsAhead = 1 << 21;

// Hands over the rows in any order, and tells whether that was all of them. It was not if there are
// over `most_rows`, if the query reads an outer field, or if it is large and the statement is only
// planned. Nor if a formula fails, since the whole query might never meet that row.
bool RunAhead(Query query, int64_t most_rows, QueryContext& context, const BatchSink& consume);

// Takes some sources out of the query, with the filters that read nothing else, and gives the query
// of just those. It has no outputs yet. What takes their place must come first in FROM.
Query Detach(Query& query, const SourceIds& sources);

// The outputs of a query that is to stand in the FROM of another.
class Exports {
 public:
  // `within` names the fields that formulas may read. Both must outlive it.
  Exports(Query& exporter, const Query& within) : exporter_(exporter), within_(within) {}

  // The field that stands for the formula.
  FormulaPtr Add(const FormulaPtr& formula);
  SourceId id() const { return id_; }

 private:
  Query& exporter_;
  const Query& within_;
  SourceId id_ = NewSourceId();
};

// The condition that the key equals one of the ids in that column of the batches. Null if a list
// cannot say that.
FormulaPtr AmongIds(const FormulaPtr& key, std::span<const Batch> batches, size_t column,
                    Column::Type type);
// The rows, as `RunAhead` gives them, unless they take too much memory.
std::optional<std::vector<Batch>> HoldAhead(Query query, int64_t most_rows, QueryContext& context);

}  // namespace cuboid
