#include "core/base/thread_pool.h"

#include <sched.h>

#include <algorithm>

namespace cuboid {

namespace {

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : outnumbers_cores_(threads > UsableCores()) {
  try {
    for (int n = 0; n < threads; ++n) threads_.emplace_back(&ThreadPool::Serve, this);
  } catch (const std::exception&) {
    Stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { Stop(); }

void ThreadPool::Stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  wake_.notify_all();
}

void ThreadPool::Post(std::function<void()> job, Turn& turn) {
  {
    const std::scoped_lock lock(mutex_);
    turn = std::max(turn + 1, now_);
    jobs_.emplace(turn, std::move(job));
  }
  wake_.notify_one();
}

void ThreadPool::Serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    now_ = jobs_.begin()->first;
    const std::function<void()> job = std::move(jobs_.extract(jobs_.begin()).mapped());
    lock.unlock();
    job();
    // Threads that share a core take turns between jobs, and not in the middle of one that others
    // wait for. Each then gets the jobs that it would get on a core of its own.
    if (outnumbers_cores_) std::this_thread::yield();
  }
}

}  // namespace cuboid
