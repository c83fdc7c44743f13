#include "tests/unit/server/seeded_runtime.h"

#include <utility>

#include "core/base/check.h"

namespace cuboid {

using namespace std::chrono_literals;

SeededRuntime::~SeededRuntime() {
  for (Fiber& fiber : fibers_) sem_post(&fiber.turn);
}

SeededRuntime::Fiber* SeededRuntime::Next() {
  const auto next = sleepers_.extract(sleepers_.begin());
  now_ = next.key();
  return running_ = next.mapped();
}

void SeededRuntime::Suspend() {
  Fiber* self = running_;
  if (Next() == self) return;
  sem_post(&running_->turn);
  sem_wait(&self->turn);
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

void SeededRuntime::Serve(Fiber& fiber) {
  while (sem_wait(&fiber.turn) == 0 && fiber.job) {
    std::exchange(fiber.job, nullptr)();
    idle_.push_back(&fiber);
    sem_post(&Next()->turn);
  }
}

void SeededRuntime::Spawn(Duration delay, std::function<void()> job) {
  if (idle_.empty()) {
    Fiber& fresh = *idle_.emplace_back(&fibers_.emplace_back());
    fresh.thread = std::jthread(&SeededRuntime::Serve, this, std::ref(fresh));
  }
  idle_.back()->job = std::move(job);
  sleepers_.emplace(now_ + delay, idle_.back());
  idle_.pop_back();
}

void SeededRuntime::AwaitAll() {
  while (!sleepers_.empty())
    Await([until = sleepers_.rbegin()->first, this] { return now_ > until; });
}

void SeededRuntime::Await(const std::function<bool()>& condition) {
  for (const Time deadline = now_ + 1h; !condition(); Sleep(200ms)) CUBOID_CHECK(now_ < deadline);
}

}  // namespace cuboid
