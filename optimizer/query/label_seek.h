#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "optimizer/query/formula.h"

namespace cuboid {

// If the conditions can all hold only at labels that they spell out, as `row IN ('a', 'b')` does:
// the positions of those on the axis of `field`, ascending. They come from the labels' index.
std::optional<std::vector<int64_t>> SeekLabels(std::span<const FormulaPtr> conditions,
                                               size_t field);

}  // namespace cuboid
