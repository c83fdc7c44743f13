#pragma once

#include <chrono>
#include <functional>

namespace cuboid {

// Long work calls this every so often, from any thread. It throws an `Error` that says why, once
// the work should stop.
using CancellationPoint = std::function<void()>;

// How often a thread that waits calls it.
inline constexpr std::chrono::milliseconds kCancellationInterval(50);

}  // namespace cuboid
