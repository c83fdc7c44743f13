#pragma once

#include <span>

#include "core/ops/routine.h"

namespace cuboid {

// The shape of a routine's result. An R is padded to the `tile`. Throws if the operands do not fit.
Shape ShapeOfRoutine(Routine::Method method, std::span<const Shape> operands, Shape tile);

}  // namespace cuboid
