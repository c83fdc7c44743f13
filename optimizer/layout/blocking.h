#pragma once

#include <string_view>

#include "core/base/geometry.h"
#include "core/data/element.h"
#include "optimizer/context/plan_context.h"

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

// Throws if `count` tiles or tasks are too many for one stage.
void CheckPieceCount(std::string_view what, Shape shape, double count);

// The longest side of a block that is no longer than this, but at least 1.
int64_t PowerOfTwoBelow(double length);

}  // namespace cuboid
