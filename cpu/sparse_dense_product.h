#pragma once

#include <optional>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "cpu/panels.h"

namespace cuboid {

// sparse @ dense or, if `transpose_product`, its transpose. All slices of `sparse` are sparse and
// of type `T`. Those that are not transposed read rows of `dense` at random, so it is packed whole
// and stays so. Transposed ones read its rows in order, and it is packed only a piece at a time.
// Given a `sum`, it adds to that in place and returns it.
template <typename T>
Block MultiplySparseDense(const Submatrix& sparse, Panels<T>& dense, bool transpose_product,
                          const std::optional<Block>& sum, MemoryPool& pool);

}  // namespace cuboid
