#pragma once

#include "optimizer/bind/binder.h"

namespace cuboid {

// The cells of `operand` that a subscript picks. As in NumPy, a negative position counts from the
// end, and a range is clipped to its axis.
NodePtr Subscripted(const NodePtr& operand, const syntax::Subscript& subscript, Binder& binder,
                    BindContext& context);

}  // namespace cuboid
