#pragma once

#include "core/exchange/picture.h"
#include "optimizer/expr/bind_context.h"

namespace cuboid {

// Has the workers reduce a matrix to a picture that fits `frame`. Throws if it has no cells.
Picture Draw(const NodePtr& matrix, Shape frame, BindContext& context);

}  // namespace cuboid
