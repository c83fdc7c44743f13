#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

namespace cuboid {

// A fixed set of threads that run each caller's jobs in order, callers taking turns. They bound the
// queue, by waiting for their older jobs before they submit more. Thread-safe.
class ThreadPool {
 public:
  // A caller's place in the queue, from 0. Those that have none share one.
  using Turn = int64_t;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // It first runs the jobs that are waiting.
  ~ThreadPool();

  int size() const { return static_cast<int>(threads_.size()); }

  // The job must not throw.
  void Post(std::function<void()> job, Turn& turn);

  // The job, and what it captured, is destroyed before its result is ready.
  template <typename Job, typename Result = std::invoke_result_t<Job>>
  std::future<Result> Submit(Job job) {
    auto task = std::make_shared<std::packaged_task<Result()>>([job = std::move(job)]() mutable {
      const Job running = std::move(job);
      return running();
    });
    std::future<Result> result = task->get_future();
    Post([task] { (*task)(); }, shared_turn_);
    return result;
  }

 private:
  struct Thread {
    std::condition_variable wake;
    std::function<void()> job;  // that it was handed while it was idle
  };

  void Serve(Thread& self);
  std::function<void()> NextJob(Thread& self);
  void Stop();

  const bool outnumbers_cores_;
  std::mutex mutex_;
  bool stopping_ = false;
  // One of these two is empty.
  std::deque<Thread*> idle_;
  std::multimap<Turn, std::function<void()>> jobs_;
  Turn now_ = 0;
  Turn shared_turn_ = 0;
  std::vector<Thread> states_;
  std::vector<std::jthread> threads_;
};

}  // namespace cuboid
