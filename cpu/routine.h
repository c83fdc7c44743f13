#pragma once

#include <span>

#include "core/base/cancellation.h"
#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/routine.h"

namespace cuboid {

// The dense block for `tile` of the result. Throws an `Error` if the operands are not what the
// method needs: finite, symmetric, positive definite or regular. It can be cancelled between
// calls of LAPACK, if it makes one for each row.
Block RunRoutine(const Routine& routine, std::span<const Submatrix> operands, const Region& tile,
                 MemoryPool& pool, const CancellationPoint& cancellation);

}  // namespace cuboid
