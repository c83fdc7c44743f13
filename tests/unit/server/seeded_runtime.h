#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <random>

#include <semaphore.h>
#include <thread>
#include <vector>

#include "server/cluster/runtime.h"

namespace cuboid {

// Virtual time, for threads of which one runs at a time. Each goes on until it sleeps, and then the
// one that is due first does. So a seed decides all that happens.
class SeededRuntime final : public Runtime {
 public:
  // The calling thread is the first of them.
  explicit SeededRuntime(uint64_t seed) : random_(seed) {}
  SeededRuntime(const SeededRuntime&) = delete;
  SeededRuntime& operator=(const SeededRuntime&) = delete;
  // All jobs must have ended.
  ~SeededRuntime() override;

  Time Now() override { return now_; }
  // It is set back every five seconds.
  std::chrono::sys_time<std::chrono::microseconds> WallTime() override {
    const auto passed = std::chrono::floor<std::chrono::microseconds>(now_.time_since_epoch());
    return std::chrono::sys_days() + passed -
           passed / std::chrono::seconds(5) * std::chrono::seconds(2);
  }
  void Sleep(Duration length) override;
  bool TryLock(std::timed_mutex& mutex, Duration patience) override;
  void ForEach(size_t count, const std::function<void(size_t)>& job) override;

  // The job starts after `delay`, and must not throw.
  void Spawn(Duration delay, std::function<void()> job);
  // Sleeps until all jobs have ended.
  void AwaitAll();
  // Sleeps until `condition` holds. After a virtual hour it ends the program, which has hung.
  void Await(const std::function<bool()>& condition);

  int64_t Below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool Chance(double probability) {
    return static_cast<double>(Below(1'000'000)) < probability * 1e6;
  }
  Duration UpTo(Duration longest) { return Duration(Below(longest.count())); }

 private:
  // The standard semaphore spins, which only takes time from the thread that is to run.
  struct Fiber {
    Fiber() { sem_init(&turn, 0, 0); }

    sem_t turn{};
    std::function<void()> job;  // none ends its thread
    std::jthread thread;
  };

  void Serve(Fiber& fiber);
  Fiber* Next();
  // Lets the others run until this one is due.
  void Suspend();

  std::mt19937_64 random_;
  Time now_;
  Fiber first_;
  Fiber* running_ = &first_;
  std::multimap<Time, Fiber*> sleepers_;
  std::list<Fiber> fibers_;
  std::vector<Fiber*> idle_;
};

}  // namespace cuboid
