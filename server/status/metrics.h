#pragma once

#include <string>

#include "server/status/overview.h"

namespace cuboid {

// The overview and this process's own figures, in Prometheus' text format.
std::string RenderMetrics(const Overview& overview);

}  // namespace cuboid
