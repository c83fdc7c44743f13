#include "core/base/cached_thread_pool.h"

#include <chrono>
#include <thread>
#include <utility>

namespace cuboid {

CachedThreadPool& CachedThreadPool::Shared() {
  static auto* const pool = new CachedThreadPool;
  return *pool;
}

void CachedThreadPool::Post(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    std::thread(&CachedThreadPool::Serve, this, std::move(job)).detach();
    return;
  }
  const std::shared_ptr<IdleThread> thread = std::move(idle_.back());
  idle_.pop_back();
  thread->job = std::move(job);
  lock.unlock();
  thread->wake.notify_one();
}

void CachedThreadPool::Serve(std::function<void()> job) {
  constexpr std::chrono::milliseconds kPatience(500);
  const auto self = std::make_shared<IdleThread>();
  while (job) {
    std::exchange(job, nullptr)();
    std::unique_lock lock(mutex_);
    idle_.push_back(self);
    if (!self->wake.wait_for(lock, kPatience, [&] { return self->job != nullptr; }))
      std::erase(idle_, self);
    job = std::exchange(self->job, nullptr);
  }
}

}  // namespace cuboid
