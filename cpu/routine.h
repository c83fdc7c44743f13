#pragma once

#include <span>

#include "core/block.h"
#include "core/mosaic.h"
#include "core/routine.h"

namespace cuboid {

// The dense block for `tile` of the result. Throws an `Error` if the operands are not what the
// method needs: finite, symmetric, positive definite or regular.
Block RunRoutine(const Routine& routine, std::span<const Mosaic> operands, const Region& tile,
                 MemoryPool& pool);

}  // namespace cuboid
