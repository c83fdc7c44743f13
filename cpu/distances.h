#pragma once

#include <optional>

#include "core/data/block.h"
#include "cpu/team.h"

namespace cuboid {

// The Euclidean distance from each row of `left` to each row of `right`, which are alike in kind,
// type and width. Cells are subtracted before they are squared, so no digit cancels. The result is
// dense, or has the stored cells of the sparse `pattern`.
Block RowDistances(const Block& left, const Block& right, const std::optional<Block>& pattern,
                   const Team& team);

}  // namespace cuboid
