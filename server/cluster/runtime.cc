#include "server/cluster/runtime.h"

#include <thread>
#include <vector>

namespace cuboid {
namespace {

class RealRuntime final : public Runtime {
 public:
  Time Now() override { return std::chrono::steady_clock::now(); }
  void Sleep(Duration length) override { std::this_thread::sleep_for(length); }

  bool TryLock(std::timed_mutex& mutex, Duration patience) override {
    return mutex.try_lock_until(std::chrono::system_clock::now() + patience);
  }

  void ForEach(size_t count, const std::function<void(size_t)>& job) override {
    std::vector<std::jthread> others;
    for (size_t n = 1; n < count; ++n) others.emplace_back(std::cref(job), n);
    if (count > 0) job(0);
  }
};

}  // namespace

Runtime& Runtime::Real() {
  static RealRuntime runtime;
  return runtime;
}

}  // namespace cuboid
