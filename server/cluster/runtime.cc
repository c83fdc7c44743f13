#include "server/cluster/runtime.h"

#include <atomic>
#include <latch>
#include <memory>
#include <thread>

#include "core/base/cached_thread_pool.h"
#include "core/base/finally.h"

namespace cuboid {
namespace {

class RealRuntime final : public Runtime {
 public:
  Time Now() override { return std::chrono::steady_clock::now(); }
  std::chrono::sys_time<std::chrono::microseconds> WallTime() override {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  }
  void Sleep(Duration length) override { std::this_thread::sleep_for(length); }

  bool TryLock(std::timed_mutex& mutex, Duration patience) override {
    return mutex.try_lock_until(std::chrono::system_clock::now() + patience);
  }

  void ForEach(size_t count, const std::function<void(size_t)>& job) override {
    if (count == 0) return;
    // Whoever comes first takes a job, so a short one need not wait for a thread to wake.
    struct Shared {
      explicit Shared(size_t count) : unfinished(static_cast<ptrdiff_t>(count)) {}
      std::atomic<size_t> next = 0;
      std::latch unfinished;
    };
    const auto shared = std::make_shared<Shared>(count);
    const auto take_jobs = [shared, count, &job] {
      for (size_t n = shared->next++; n < count; n = shared->next++) {
        job(n);
        shared->unfinished.count_down();
      }
    };
    const Finally join([&] {
      take_jobs();
      shared->unfinished.wait();
    });
    for (size_t n = 1; n < count; ++n) CachedThreadPool::Shared().Post(take_jobs);
  }
};

}  // namespace

Runtime& Runtime::Real() {
  static RealRuntime runtime;
  return runtime;
}

}  // namespace cuboid
