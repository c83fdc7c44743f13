#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/propagation.h"
#include "cpu/team.h"

namespace cuboid {

// The column `values`, dense and of this type, after they have passed along the `links`. Those are
// square, and their slices sparse, of one type and not transposed.
//
// Nothing is left to lower, unless a negative weight leads to a node whose own links were followed
// before. Throws if the team is cancelled.
Block Propagate(Propagation rule, const Submatrix& links, const Submatrix& values, ElementType type,
                Team& team);

}  // namespace cuboid
