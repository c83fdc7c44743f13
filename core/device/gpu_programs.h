#pragma once

#include <cstddef>

#include "core/task/task.h"

namespace cuboid {

// A cell program goes to a card as the arguments of a kernel, whose size is fixed.
inline constexpr size_t kMostGpuInstructions = 64;
inline constexpr size_t kMostGpuCellInputs = 16;

// Whether a GPU has all the kernels for the program. It has them for dense tiles that are read,
// multiplied, added up, converted, mapped or finished, and then stored or reduced; what is read or
// multiplied may be sparse. The only sparse tile that it makes is a product, stored as it is.
bool RunsOnGpu(const Program& program);

// The program's only step, if that multiplies two sparse operands.
const MultiplyStep* SparseProductOf(const Program& program);

}  // namespace cuboid
