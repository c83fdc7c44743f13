#pragma once

#include <span>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/routine.h"
#include "cpu/team.h"

namespace cuboid {

// The dense block for `tile` of the result. Throws an `Error` if the operands are not what the
// method needs: finite, symmetric, positive definite or regular; or if the team is cancelled.
Block RunRoutine(const Routine& routine, std::span<const Submatrix> operands, const Region& tile,
                 Team& team);

}  // namespace cuboid
