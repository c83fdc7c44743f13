#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>

#include "core/base/cancellation.h"

namespace cuboid {

// Time and concurrency, as the coordinator's dealings with its workers see them. With this and the
// links to the workers replaced, a whole cluster runs on one thread from a seed.
class Runtime {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Duration = std::chrono::steady_clock::duration;

  static Runtime& Real();
  virtual ~Runtime() = default;

  virtual Time Now() = 0;
  // The calendar's time. Unlike `Now` it can be set back.
  virtual std::chrono::sys_time<std::chrono::microseconds> WallTime() = 0;
  virtual void Sleep(Duration length) = 0;
  virtual bool TryLock(std::timed_mutex& mutex, Duration patience) = 0;
  // Calls `job`, which must not throw, for each number below `count`, at once or in any order.
  virtual void ForEach(size_t count, const std::function<void(size_t)>& job) = 0;
};

// Locks it, however long that takes.
inline void AwaitLock(std::timed_mutex& mutex, Runtime& runtime,
                      const CancellationPoint& cancellation) {
  while (!runtime.TryLock(mutex, kCancellationInterval)) cancellation();
}

}  // namespace cuboid
