#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "optimizer/bind/binder.h"
#include "optimizer/query/formula.h"
#include "optimizer/query/join.h"

namespace cuboid {

// Which positions of the FROM expression's axis a narrowed matrix has.
struct Positions {
  int64_t first = 0;
  std::vector<int64_t> listed;  // if there are none, they count up from `first`

  int64_t operator[](int64_t n) const { return listed.empty() ? first + n : listed[n]; }
};

// A bound SELECT with FROM. Its parts apply in the order in which they stand.
struct Query {
  // The groups' aggregates as reductions of the matrix, in place of its cells.
  struct Totals {
    ReduceAxis lanes = ReduceAxis::kWhole;
    NodePtr counts;               // null if the matrix is dense
    std::vector<NodePtr> values;  // for each aggregate: a sum, an extreme, or null for a count
  };
  struct Key {
    FormulaPtr formula;
    bool descending = false;
  };

  NodePtr matrix;  // without labels: formulas have them
  Positions rows, cols;
  std::vector<Join> joins;
  std::vector<FormulaPtr> filters;

  bool grouped = false;
  std::vector<FormulaPtr> group_by;
  std::vector<FormulaPtr> aggregates;
  std::optional<Totals> totals;
  std::vector<FormulaPtr> having;

  std::vector<Key> order_by;
  int64_t offset = 0;
  std::optional<int64_t> limit;

  std::vector<Column> columns;
  std::vector<FormulaPtr> outputs;

  // Of a tuple before its aggregates.
  size_t width() const { return kFirstJoinField + joins.size(); }
  // What the workers have to compute for it.
  std::vector<NodePtr> Needs() const;
};

using TableReader = std::function<Table(const syntax::FileClause&)>;

Query BindQuery(const syntax::Select& select, const TableReader& read, BindContext& context);

// The cells that UPDATE or DELETE is about, with one output: the new `value`, or else 1.
// Both expressions may be null.
Query BindChange(const NodePtr& matrix, const syntax::Expression* value,
                 const syntax::Expression* where, BindContext& context);

// Moves what it can of the filters, the limit and the aggregates into the matrix expression, so
// that fewer cells are computed and fewer leave the workers. The answer stays the same.
void PushDown(Query& query, BindContext& context);

}  // namespace cuboid
