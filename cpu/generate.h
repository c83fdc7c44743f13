#pragma once

#include "core/data/block.h"
#include "core/ops/generator.h"

namespace cuboid {

// A region of the generator's matrix. A sparse one takes time in proportion to its cells.
Block Generate(const Generator& generator, const Region& region, MemoryPool& pool);

}  // namespace cuboid
