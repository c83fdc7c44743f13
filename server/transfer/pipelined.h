#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

#include "core/base/first_failure.h"
#include "server/cluster/runtime.h"

namespace cuboid {

// Calls `transfer` for each number below `count`, a few at once, so that round trips overlap.
inline void Pipelined(int64_t count, Runtime& runtime,
                      const std::function<void(int64_t)>& transfer) {
  constexpr int64_t kCallsAtOnce = 4;
  std::atomic<int64_t> next = 0;
  FirstFailure failure;
  runtime.ForEach(std::min(count, kCallsAtOnce), [&](size_t /*lane*/) {
    failure.Catch([&] {
      for (int64_t n = next++; n < count && !failure.any(); n = next++) transfer(n);
    });
  });
  failure.ThrowIfAny();
}

}  // namespace cuboid
