#pragma once

#include "core/task/relay.h"
#include "core/task/task.h"

namespace cuboid {

// Throws an `Error` that names the fault, unless `worker` can run the batch without breaking a
// precondition of the executor or of a kernel, on the CPU or on a card. It reads no block: what
// depends on those is checked as they are gathered.
void CheckBatch(const TaskBatch& batch, WorkerId worker);
void CheckRoutes(const Routes& routes, WorkerId worker);

}  // namespace cuboid
