#pragma once

#include <functional>
#include <optional>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/ops/ranking.h"

// The best cells of each row, as sparse blocks that store zeros too.
namespace cuboid {

// `excluded` is sparse and float64, and has the tile's shape or is broadcast to it.
Block TopOfTile(const Block& tile, const Ranking& ranking, const std::optional<Block>& excluded,
                MemoryPool& pool);

// The same for a dense tile whose rows are made one after another.
template <typename T>
Block TopOfRows(Shape shape, const std::function<const T*(int64_t)>& cells_of,
                const Ranking& ranking, const std::optional<Block>& excluded, MemoryPool& pool);

// Ranks the cells of sparse slices, which may overlap if their cells do not, and gives the window
// `cols` of the result.
Block TopOfParts(const Submatrix& parts, const Ranking& ranking, Range cols, ElementType type,
                 MemoryPool& pool);

}  // namespace cuboid
