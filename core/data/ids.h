#pragma once

#include "core/data/batch.h"

// The values of a table's column as the ids of a matrix's rows or columns.
namespace cuboid {

// Else they are integers.
constexpr bool IdsAreStrings(Column::Type type) {
  return type != Column::Type::kInteger && type != Column::Type::kNumber;
}

// Integers, text and NULL stay as they are. A float64 becomes the integer that it is, and any other
// type its text. The result is `values` itself, or else `room`. Throws if a float64 is not whole,
// or so large that it may have been rounded.
const ColumnVector& AsIds(const ColumnVector& values, const Column& column, ColumnVector& room);

}  // namespace cuboid
