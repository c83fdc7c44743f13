#include "core/base/thread_pool.h"

#include <algorithm>

namespace cuboid {

ThreadPool::ThreadPool(int threads) {
  for (int n = 0; n < threads; ++n) {
    threads_.emplace_back([this](const std::stop_token& stop) { Serve(stop); });
  }
}

void ThreadPool::Enqueue(std::function<void()> job, Turn& turn) {
  const std::scoped_lock lock(mutex_);
  turn = std::max(turn + 1, now_);
  jobs_.emplace(turn, std::move(job));
  wake_.notify_one();
}

void ThreadPool::Serve(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!wake_.wait(lock, stop, [this] { return !jobs_.empty(); })) return;
    now_ = jobs_.begin()->first;
    const std::function<void()> job = std::move(jobs_.extract(jobs_.begin()).mapped());
    lock.unlock();
    job();
  }
}

}  // namespace cuboid
