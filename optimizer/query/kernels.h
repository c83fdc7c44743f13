#pragma once

#include "core/exchange/sql_program.h"
#include "optimizer/query/formula.h"

// The operators to which DuckDB gives another meaning than matrices do, such as a comparison with
// NaN, `%` or `sqrt(-1)`. It calls these instead, and so does the folding of constants.
namespace cuboid {

// Computes the formula's top from the values of its operands. Empty if that is left to DuckDB.
Kernel KernelFor(const Formula& formula);

// Of a number: the integer that it equals, or else NULL.
Kernel ExactIntegerKernel();
Kernel NanAsNullKernel();

}  // namespace cuboid
