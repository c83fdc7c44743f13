#pragma once

#include "core/element.h"
#include "core/geometry.h"
#include "optimizer/planning.h"

// How a new matrix is cut into blocks.
namespace cuboid {

// What a cell of a sparse tile takes while the tile is built.
inline constexpr double kBytesPerSparseCell = 48;

// A sparse product that cannot have more cells than this is not worth counting them.
inline constexpr double kFewestCellsCounted = 1 << 17;

// Blocks of 1 to 8 MB, as square as the shape allows, and enough of them for all threads.
// They are as large as for `shared_cells`, if the threads have that many to share out instead.
Blocking DenseBlocking(Shape shape, const PlanContext& context, double shared_cells = 0);

// Blocks of about a million stored cells, wide enough that their rows hold many cells each.
Blocking SparseBlocking(Shape shape, double cells, const PlanContext& context);

}  // namespace cuboid
