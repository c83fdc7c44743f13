#pragma once

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/ordering.h"

namespace cuboid {

// What `ordering`, unless it asks for quantiles, makes of these rows of `source`, whose cells are
// of this type. Sorted values keep it; positions, ranks and pairs are float64.
Block SortRows(const Ordering& ordering, const Submatrix& source, Range rows, ElementType type,
               MemoryPool& pool);

}  // namespace cuboid
