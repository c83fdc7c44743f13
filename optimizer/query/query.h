#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/data/relation.h"
#include "optimizer/expr/node.h"
#include "optimizer/query/formula.h"

namespace cuboid {

// Which positions of an axis a narrowed matrix has.
struct Positions {
  int64_t first = 0;
  std::shared_ptr<const std::vector<int64_t>> listed;  // if null, they count up from `first`

  int64_t operator[](int64_t n) const { return listed ? (*listed)[n] : first + n; }
};

// An item of FROM, and how it is joined to those before it.
struct Source {
  // A row for each cell of a dense matrix, or each stored cell of a sparse one.
  struct Cells {
    static constexpr size_t kValue = 0, kRow = 1, kCol = 2;

    NodePtr matrix;  // without labels: formulas have them
    Positions rows, cols;
    bool with_zeros = false;  // the matrix is sparse, and yet its absent cells have rows

    double rows_given() const { return with_zeros ? matrix->shape().area() : matrix->cells; }
  };
  // A row for each group and each lane of an axis: the lane's position, the group's number, and
  // then their cell in each of the vectors. With several groups, those have a row for each.
  struct Lanes {
    static constexpr size_t kPosition = 0, kGroup = 1, kFirstVector = 2;

    int64_t count = 0;
    Positions positions;
    std::vector<NodePtr> vectors;
    int64_t groups = 1;
    bool are_rows = false;

    static FormulaPtr PositionIn(SourceId lanes) {
      return FieldFormula({lanes, kPosition}, Column::Type::kInteger);
    }
  };
  // The columns of a table or a file, and then the number of the row.
  struct Rows {
    RelationPtr relation;
  };
  // The outputs of a query.
  struct Nested {
    QueryPtr query;
  };
  // Likewise, of UNION and its kin. The queries' outputs have the same types.
  struct Combined {
    syntax::SetOperator op = syntax::SetOperator::kUnion;
    bool all = false;
    std::vector<QueryPtr> queries;
  };

  std::variant<Cells, Lanes, Rows, Nested, Combined> form;
  std::string name;  // for messages; it may be empty
  SourceId id = NewSourceId();
  syntax::JoinKind join = syntax::JoinKind::kInner;
  std::vector<FormulaPtr> on;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&form);
  }
  template <typename T>
  T* As() {
    return std::get_if<T>(&form);
  }
  Formula::Field Field(size_t column) const { return {id, column}; }
};

// A bound SELECT. Its parts apply in the order in which they stand.
struct Query {
  // The parts after it read only its fields: the keys, and then the aggregates.
  struct Grouping {
    SourceId id = NewSourceId();
    std::vector<FormulaPtr> keys;
    std::vector<FormulaPtr> aggregates;  // or formulas of them
  };

  std::vector<Source> sources;  // without any, it has one row
  std::vector<FormulaPtr> filters;
  std::optional<Grouping> grouping;
  std::vector<FormulaPtr> having;
  std::vector<FormulaPtr> qualify;

  std::vector<std::string> names;
  std::vector<FormulaPtr> outputs;  // one for each name; a query in FROM may have more
  bool distinct = false;

  // It is sorted by the first, and among ties by the second. Without LIMIT and OFFSET, that counts
  // only for the outermost query.
  std::vector<SortKey> order_by, natural_order;
  int64_t offset = 0;
  std::optional<int64_t> limit;

  std::vector<Column> Columns() const;
  // Whether an outer join may put NULLs in the place of that source's row.
  bool MayLack(size_t source) const;
};

// Visits each of the query's own formulas, and none of a query within it.
void ForEachFormula(Query& query, const std::function<void(FormulaPtr&)>& visit);
void ForEachFormula(const Query& query, const std::function<void(const FormulaPtr&)>& visit);
// Visits the query and all that are within it, in FROM or in formulas.
void ForEachQuery(const Query& query, const std::function<void(const Query&)>& visit);
// In all of those.
QueryPtr Substituted(Query query, const Substitution& substitute);

// The fields of the queries around it that it reads.
std::vector<Formula::Field> OuterFields(const Query& query);
// What the workers have to compute for it, each once.
std::vector<NodePtr> Needs(const Query& query);

// Has each output that is a label give its position instead. Tells the labels of those, and null
// for the others.
std::vector<LabelLookupPtr> DeferLabels(Query& query);

}  // namespace cuboid
