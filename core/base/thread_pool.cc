#include "core/base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/cores.h"

namespace cuboid {

ThreadPool::ThreadPool(int threads)
    : outnumbers_cores_(threads > AllowedCores()), states_(threads) {
  try {
    for (Thread& state : states_) threads_.emplace_back([this, &state] { Serve(state); });
  } catch (const std::exception&) {
    Stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { Stop(); }

void ThreadPool::Stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  for (Thread& state : states_) state.wake.notify_one();
}

void ThreadPool::Post(std::function<void()> job, Turn& turn) {
  std::unique_lock lock(mutex_);
  turn = std::max(turn + 1, now_);
  if (idle_.empty()) {
    jobs_.emplace(turn, std::move(job));
    return;
  }
  now_ = turn;
  Thread& thread = *idle_.front();
  idle_.pop_front();
  thread.job = std::move(job);
  lock.unlock();
  thread.wake.notify_one();
}

// None once the pool stops.
std::function<void()> ThreadPool::NextJob(Thread& self) {
  std::unique_lock lock(mutex_);
  if (!jobs_.empty()) {
    now_ = jobs_.begin()->first;
    return std::move(jobs_.extract(jobs_.begin()).mapped());
  }
  idle_.push_back(&self);
  self.wake.wait(lock, [&] { return stopping_ || self.job; });
  return std::exchange(self.job, nullptr);
}

void ThreadPool::Serve(Thread& self) {
  while (std::function<void()> job = NextJob(self)) {
    std::exchange(job, nullptr)();
    // Threads that share a core take turns between jobs, and not in the middle of one that others
    // wait for. Each then gets the jobs that it would get on a core of its own. A yield would
    // give way only to those that are queued on this core.
    if (outnumbers_cores_) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace cuboid
