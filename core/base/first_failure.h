#pragma once

#include <atomic>
#include <exception>
#include <mutex>

namespace cuboid {

// Of work on several threads. Later failures are mostly its echoes. Thread-safe.
class FirstFailure {
 public:
  void Catch(const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      any_ = true;
    }
  }

  bool any() const { return any_; }
  void ThrowIfAny() const {
    if (any_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr failure_;  // never changes once there is `any_`
  std::atomic<bool> any_ = false;
};

}  // namespace cuboid
