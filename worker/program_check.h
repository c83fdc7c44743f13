#pragma once

#include <cstdint>
#include <vector>

#include "core/task/task.h"

namespace cuboid {

// What a program takes one of its inputs for.
enum class InputUse : uint8_t {
  kCells,   // a matrix, whose slices lie apart
  kFactor,  // the same, as one side of a product
  kTerms,   // partial results, which may overlap and are not transposed
  kStates,  // those of a reduction, so that each slice also has all rows
};

// Checks what holds for a program whatever its tiles: that its indices lead somewhere, that its
// constants are in range, and that each of its inputs has one reader. Throws an `Error` if not.
std::vector<InputUse> CheckProgram(const Program& program, int64_t input_count);

}  // namespace cuboid
