#include "tests/unit/server/seeded_runtime.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/check.h"

namespace cuboid {

using namespace std::chrono_literals;

SeededRuntime::Fiber* SeededRuntime::Next() {
  const auto next = sleepers_.extract(sleepers_.begin());
  now_ = next.key();
  return running_ = next.mapped();
}

void SeededRuntime::Sleep(Duration length) {
  Fiber* self = running_;
  sleepers_.emplace(now_ + length, self);
  if (Next() == self) return;
  running_->turn.release();
  self->turn.acquire();
}

bool SeededRuntime::TryLock(std::timed_mutex& mutex, Duration patience) {
  if (mutex.try_lock()) return true;
  Sleep(UpTo(patience));
  return mutex.try_lock();
}

void SeededRuntime::ForEach(size_t count, const std::function<void(size_t)>& job) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random_);
  std::ranges::for_each(order, job);
}

void SeededRuntime::Spawn(Duration delay, std::function<void()> job) {
  fibers_.remove_if([](const Fiber& fiber) { return fiber.ended; });
  Fiber& fiber = fibers_.emplace_back();
  sleepers_.emplace(now_ + delay, &fiber);
  fiber.thread = std::jthread([this, &fiber, job = std::move(job)]() mutable {
    fiber.turn.acquire();
    std::exchange(job, nullptr)();
    fiber.ended = true;
    Next()->turn.release();
  });
}

void SeededRuntime::AwaitAll() {
  while (!sleepers_.empty())
    Await([until = sleepers_.rbegin()->first, this] { return now_ > until; });
}

void SeededRuntime::Await(const std::function<bool()>& condition) {
  for (const Time deadline = now_ + 1h; !condition(); Sleep(200ms)) CUBOID_CHECK(now_ < deadline);
}

}  // namespace cuboid
