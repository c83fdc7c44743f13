#pragma once

#include <cstdint>
#include <utility>

#include "core/base/cancellation.h"

namespace cuboid {

// A cancellation point for a loop whose steps are too short to call one in each. For one thread.
class CancellationPoller {
 public:
  explicit CancellationPoller(CancellationPoint cancellation)
      : cancellation_(std::move(cancellation)) {}

  void Step() {
    if (++steps_ % kStepsPerCall == 0) cancellation_();
  }

 private:
  static constexpr uint64_t kStepsPerCall = 256;

  CancellationPoint cancellation_;
  uint64_t steps_ = 0;
};

}  // namespace cuboid
