#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/strassen.h"

namespace cuboid {

// left @ right as a dense block, by core/ops/strassen.h on the calling thread. Slices of any kind
// and type are packed first, so it takes room for both operands and the temporaries besides the
// result. No side exceeds `kMaxBlockSide`. It pays only where `StrassenApplies`.
Block MultiplyStrassen(const Submatrix& left, const Submatrix& right, ElementType type,
                       MemoryPool& pool, int64_t cutoff = kCpuStrassenCutoff);

}  // namespace cuboid
