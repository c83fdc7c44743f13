#pragma once

#include "optimizer/bind/binder.h"
#include "optimizer/expr/label_rules.h"

namespace cuboid {

// The positions of `axis` that one half of a subscript picks. As in NumPy, a negative position
// counts from the end, and a range is clipped to the axis.
Range Select(const Axis& axis, const syntax::Selector& selector, Binder& binder,
             BindContext& context);

}  // namespace cuboid
