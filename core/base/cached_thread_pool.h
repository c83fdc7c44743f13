#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace cuboid {

// Threads for jobs that mostly wait, as calls to other processes do. No job waits for a thread: one
// is started if none is idle, and ends after half a second without work. Thread-safe.
class CachedThreadPool {
 public:
  // For the whole process. It is never destroyed.
  static CachedThreadPool& Shared();

  // The job must not throw.
  void Post(std::function<void()> job);

 private:
  struct IdleThread {
    std::condition_variable wake;
    std::function<void()> job;
  };

  CachedThreadPool() = default;
  void Serve(std::function<void()> job);

  std::mutex mutex_;
  std::vector<std::shared_ptr<IdleThread>>
      idle_;  // the last was busy most recently, and is used first
};

// One job at a time on the shared pool. Like `std::async`'s future, it waits for that when it ends.
template <typename Result>
class BackgroundJob {
 public:
  BackgroundJob() = default;
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;
  ~BackgroundJob() {
    if (pending()) result_.wait();
  }

  // None may be pending. What the job captured is destroyed before its result is ready.
  void Start(std::function<Result()> job) {
    auto task = std::make_shared<std::packaged_task<Result()>>(
        [job = std::move(job)]() mutable { return std::exchange(job, nullptr)(); });
    std::future<Result> result = task->get_future();
    CachedThreadPool::Shared().Post([task] { (*task)(); });
    result_ = std::move(result);
  }

  // Whether one has been started, and its result not yet taken.
  bool pending() const { return result_.valid(); }
  // Also if none is pending.
  bool EndsWithin(std::chrono::milliseconds time) const {
    return !pending() || result_.wait_for(time) == std::future_status::ready;
  }
  // Waits for it, and throws what it threw.
  Result Take() { return result_.get(); }

 private:
  std::future<Result> result_;
};

}  // namespace cuboid
