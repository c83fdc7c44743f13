#pragma once

#include <chrono>
#include <stop_token>

#include "core/base/cancellation.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

// Stops the work when `cancellation` does, and also this many seconds from now, unless that is 0.
inline CancellationPoint WithTimeout(const CancellationPoint& cancellation, double seconds) {
  using Clock = std::chrono::steady_clock;
  if (seconds == 0) return cancellation;
  return [cancellation, seconds, deadline = Clock::now() + std::chrono::duration<double>(seconds)] {
    cancellation();
    if (Clock::now() < deadline) return;
    throw Error(ErrorCode::kCancelled,
                Format("the statement ran past its timeout of {} s", FormatNumber(seconds)),
                "SET timeout = 0 lifts the limit");
  };
}

// For work that nothing but the time can stop.
inline CancellationPoint Within(double seconds) {
  return WithTimeout([] {}, seconds);
}

// For work in the background.
inline CancellationPoint UntilStopped(const std::stop_token& stop) {
  return [stop] {
    if (stop.stop_requested()) throw Error(ErrorCode::kCancelled, "the server is stopping");
  };
}

}  // namespace cuboid
