#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/expr/bind_context.h"
#include "optimizer/query/query.h"

namespace cuboid {

// What a query needs to know of some of a lane's cells.
struct LaneTotal {
  // The last is the sum of the squared distances from their mean.
  enum class Kind : uint8_t { kCount, kSum, kMin, kMax, kSquares };

  Kind kind = Kind::kCount;
  FormulaPtr argument;            // of the value; a count has none
  std::vector<FormulaPtr> tests;  // of the value, which pick those cells

  bool operator==(const LaneTotal& other) const;
  // Whether that of several lanes is the sum of theirs.
  bool is_additive() const { return kind == Kind::kCount || kind == Kind::kSum; }
};

// Which cells make a lane: those of a row or a column, or all. With indicators they are those of a
// group of rows and a group of columns, where a missing indicator leaves each a group by itself.
struct LaneShape {
  ReduceAxis axis = ReduceAxis::kWhole;
  // Sparse, with a row for each group. A cell says how often a row or column counts in that.
  NodePtr row_groups, col_groups;

  bool has_groups() const { return row_groups || col_groups; }
};

// The total for each lane of a `Source::Cells`, in float64. With indicators it must be additive,
// and has a row for each group of rows. Only a count or a sum means anything for a lane without
// cells.
NodePtr TotalsOf(const LaneTotal& total, const Source& source, const LaneShape& lanes,
                 BindContext& context);

}  // namespace cuboid
