#include "tests/unit/server/seeded_runtime.h"

#include <utility>

#include "core/check.h"

namespace cuboid {

using namespace std::chrono_literals;

SeededRuntime::Fiber* SeededRuntime::Next() {
  const auto next = sleepers_.extract(sleepers_.begin());
  now_ = next.key();
  return running_ = next.mapped();
}

void SeededRuntime::Suspend() {
  Fiber* self = running_;
  if (Next() == self) return;
  running_->turn.release();
  self->turn.acquire();
}

void SeededRuntime::Sleep(Duration length) {
  sleepers_.emplace(now_ + length, running_);
  Suspend();
}

bool SeededRuntime::TryLock(std::timed_mutex& mutex, Duration patience) {
  if (mutex.try_lock()) return true;
  Sleep(UpTo(patience));
  return mutex.try_lock();
}

void SeededRuntime::ForEach(size_t count, const std::function<void(size_t)>& job) {
  if (count == 0) return;
  Fiber* self = running_;
  size_t unfinished = count;
  bool waiting = false;
  for (size_t n = 1; n < count; ++n) {
    Spawn(0s, [&, n] {
      job(n);
      if (--unfinished == 0 && waiting) sleepers_.emplace(now_, self);
    });
  }
  job(0);
  waiting = --unfinished > 0;
  if (waiting) Suspend();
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
