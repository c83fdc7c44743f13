#pragma once

#include <span>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/routine.h"
#include "cpu/team.h"

// The routines that improve each row of a start, in the routine's element type. A row's result does
// not depend on the band that it lies in.
namespace cuboid {

// `kRefineRows` and `kSweepRows`.
Block IterateRows(const Routine& routine, std::span<const Submatrix> operands, Team& team);

// `kSweep`.
Block SweepBand(const Routine& routine, std::span<const Submatrix> operands, Team& team);

}  // namespace cuboid
