#pragma once

#include "core/data/block.h"
#include "cpu/panels.h"

namespace cuboid {

// Overwrites each stored value of the sparse block `cells` with that of left @ right.T. It reads
// the rows of `right` at random, so that is packed whole and stays so.
template <typename T>
void SampleDenseProduct(const Panels<T>& left, Panels<T>& right, const Block& cells,
                        MemoryPool& pool);

}  // namespace cuboid
