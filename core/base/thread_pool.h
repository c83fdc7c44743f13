#pragma once

#include <condition_variable>
#include <cstdint>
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

  int size() const { return static_cast<int>(threads_.size()); }

  // The job, and what it captured, is destroyed before its result is ready.
  template <typename Job, typename Result = std::invoke_result_t<Job>>
  std::future<Result> Submit(Job job, Turn* turn = nullptr) {
    auto task = std::make_shared<std::packaged_task<Result()>>([job = std::move(job)]() mutable {
      const Job running = std::move(job);
      return running();
    });
    std::future<Result> result = task->get_future();
    Enqueue([task] { (*task)(); }, turn != nullptr ? *turn : shared_turn_);
    return result;
  }

 private:
  void Enqueue(std::function<void()> job, Turn& turn);
  void Serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::multimap<Turn, std::function<void()>> jobs_;
  Turn now_ = 0;
  Turn shared_turn_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace cuboid
