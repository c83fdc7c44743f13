#pragma once

#include <span>
#include <string_view>

#include "core/data/batch.h"
#include "optimizer/bind/bound_value.h"

// What the results of queries stand for in expressions.
namespace cuboid {

// `role` is what the message calls the query.
void RequireOneColumn(std::span<const Column> columns, std::string_view role);
// NULL if it has no row. Throws if it has more than one value.
Datum OnlyValueOf(TableSource& result);

// That value as a number or a string. A date is a string, and so is an integer that a number would
// round.
BoundValue BoundScalar(TableSource& result);

}  // namespace cuboid
