#pragma once

#include "cuboid/internal/cluster.pb.h"

namespace cuboid {

// This program's version, and a hash of what defines its internal messages and their meaning.
internal::Release OwnRelease();

// Throws unless they are equal. Operators travel as numbers, which another release reads otherwise.
void RequireSameProtocol(const internal::Release& coordinator, const internal::Release& worker);

}  // namespace cuboid
