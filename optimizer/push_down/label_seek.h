#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "optimizer/query/formula.h"

namespace cuboid {

// The `LabelAt` that the formula is, or whose integers it spells. Else null.
const Formula* LabelIn(const Formula& formula);

// The positions of an axis, ascending, at which the condition holds; some may lie beyond its ends.
// They come from the labels' index. Empty unless it only compares the axis's labels or positions
// with constants, by = and IN, AND and OR.
std::optional<std::vector<int64_t>> SeekLabels(const Formula& condition, Formula::Field axis);

// Those that a condition needs, though it may need more than that.
std::optional<std::vector<int64_t>> SeekCandidates(const Formula& condition, Formula::Field axis);

}  // namespace cuboid
