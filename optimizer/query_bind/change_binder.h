#pragma once

#include <span>
#include <string>

#include "optimizer/query/query_context.h"
#include "parser/syntax.h"

// The queries behind INSERT, UPDATE and DELETE. A DELETE is an UPDATE without assignments, and
// `where` may be null.
namespace cuboid {

// The cells that it is about, in row-major order: their positions, and the new value or else 1.
Query BindMatrixChange(const NodePtr& matrix, std::span<const syntax::Option> assignments,
                       const syntax::Expression* where, QueryContext& context);

// The rows that it is about, in order: their numbers, and then a value for each assignment, with
// the name and the type of its column.
Query BindTableChange(const RelationPtr& table, const std::string& name,
                      std::span<const syntax::Option> assignments, const syntax::Expression* where,
                      QueryContext& context);

// A tuple of VALUES, with one expression for each of the columns. Constants need no engine.
Row BindTuple(std::span<const syntax::ExpressionPtr> tuple, std::span<const Column> columns,
              QueryContext& context);

// The value as the column would store it. Evaluating it fails if that would round it.
FormulaPtr AssignedTo(const FormulaPtr& value, const Column& column);

}  // namespace cuboid
