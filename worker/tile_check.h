#pragma once

#include <span>

#include "core/task/task.h"

// These throw an `Error` where a kernel would be given what it cannot take.
namespace cuboid {

// Runs the batch's program, which has passed `CheckProgram`, on the shapes, kinds and types of its
// blocks instead of on their cells. `inputs` are the shapes of the tile's inputs. Returns the cells
// of the output that the tile writes or adds to.
Region CheckTile(const TaskBatch& batch, const Region& tile, std::span<const Shape> inputs);

// The factors of a product, which `CheckTile` leaves out because a task may read them in rounds.
void CheckFactors(const MultiplyStep& step, Shape left, Shape right, Shape tile);

}  // namespace cuboid
