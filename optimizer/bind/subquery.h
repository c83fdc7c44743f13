#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/data/batch.h"
#include "optimizer/bind/bound_value.h"

// What the results of queries stand for in expressions.
namespace cuboid {

// `role` is what the message calls the query.
void RequireOneColumn(std::span<const Column> columns, std::string_view role);
Error SeveralRowsForOneValue();
// NULL if it has no row. Throws if it has more than one value.
Datum OnlyValueOf(TableSource& result);

// That value as a number or a string. A date is a string, and so is an integer that a number would
// round.
BoundValue BoundScalar(const RowSet& query);
// The same, of any value of a column.
BoundValue BoundDatum(const Datum& value, Column::Type type);
// 1 or 0.
NodePtr HasRows(const RowSet& query);
NodePtr MatrixOfRows(const RowSet& query, BindContext& context);

// The values of a list, as one column. It has text if any of them is a string.
std::unique_ptr<TableSource> RowsOfList(std::vector<Datum> list, std::string name);

}  // namespace cuboid
