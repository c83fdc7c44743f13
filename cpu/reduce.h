#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/reduction.h"

namespace cuboid {

// A reduction has three steps: each tile gives a state, states are merged, and the last state is
// finished. A state is a dense float64 block with `state_rows()` rows and a column for each lane.
// All zeros is the state of lanes that have met no cell. Absent cells count as zeros only
// in the tiles that are reduced, so an empty tile matters unless the reduction is a sum, a norm, a
// count or `stored_only`.

// The state of `reduction.LanesOf(region)` after `tile`, which holds that region of the matrix.
// A sparse tile takes time in proportion to its stored cells and lanes.
Block ReduceTile(const Reduction& reduction, const Block& tile, const Region& region,
                 MemoryPool& pool);

// Merges slices of states in their order. They may overlap, have all their rows, and are not
// transposed.
Block MergeStates(const Reduction& reduction, const Submatrix& states, MemoryPool& pool);

// The lanes' results, dense: a column for `ReduceAxis::kRows`, else a row.
Block FinishReduction(const Reduction& reduction, const Block& state, ElementType type,
                      MemoryPool& pool);

}  // namespace cuboid
