#pragma once

#include "optimizer/query/query.h"

namespace cuboid {

// The formula for all cells of a `Source::Cells` at once, as a dense expression. Null unless it
// reads only their values, and is never NULL.
NodePtr OverCells(const Formula& formula, const Source& source);

// What such an expression gives for an absent cell of a sparse matrix.
double AtAbsentCell(const Node& over_cells);

}  // namespace cuboid
