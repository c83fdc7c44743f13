#pragma once

#include <functional>
#include <span>

#include "formats/assemble/cell_file.h"

namespace cuboid::formats {

// Hands over all cells of `runs` in row-major order, a batch at a time. Those of one position come
// in the order of their runs.
void MergeRuns(const CellFile& file, std::span<const Run> runs, int threads,
               const std::function<void(std::span<const Cell>)>& consume);

}  // namespace cuboid::formats
