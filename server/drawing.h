#pragma once

#include "core/picture.h"
#include "optimizer/environment.h"

namespace cuboid {

// Has the workers reduce a matrix to a picture that fits `frame`. Throws if it has no cells.
Picture Draw(const NodePtr& matrix, Shape frame, Environment& environment);

}  // namespace cuboid
