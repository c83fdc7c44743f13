#pragma once

#include <span>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/routine.h"
#include "cpu/team.h"

// The methods of `solve_rows` and `nnls_rows` that build each system's matrix, in float64.
namespace cuboid {

// `first_row` is where the band starts, for errors.
Block SolveRowSystems(const Routine& routine, std::span<const Submatrix> operands,
                      int64_t first_row, Team& team);

Block SweepGrams(const Routine& routine, std::span<const Submatrix> operands, Team& team);

Block OuterRows(const Submatrix& factor, MemoryPool& pool);

}  // namespace cuboid
