#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>

#include "core/base/cancellation.h"
#include "core/base/geometry.h"
#include "core/base/memory_pool.h"
#include "core/base/thread_pool.h"

namespace cuboid {

// What a worker lends to one long job: its memory, and those of its threads that have nothing else
// to do. The job's own thread leads. It never waits for a helper to come, so any number of teams
// can share the threads.
class Team {
 public:
  // The references must outlive it.
  Team(ThreadPool& threads, MemoryPool& pool, const CancellationPoint& cancellation)
      : Team(threads, pool, cancellation, threads.size()) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  MemoryPool& pool() const { return pool_; }
  void CheckCancelled() const { cancellation_(); }
  // How many pieces could run at once. It is the same whoever comes to help, and so are results.
  int width() const { return sharing_ ? 1 : width_; }
  // One that cuts its work as if it had that many threads, and so has the same results anywhere.
  Team WithWidth(int width) const { return {threads_, pool_, cancellation_, width}; }

  // Does the pieces from 0 to `count` - 1, which begin in that order, each after a check for
  // cancellation. If one throws, the rest are skipped and the team is of no more use. A loop
  // within a piece stays on its thread.
  void ForEach(int64_t count, const auto& piece) {
    if (count > 1 && width() > 1) {
      Share(count, std::cref(piece));
      return;
    }
    for (int64_t n = 0; n < count; ++n) {
      CheckCancelled();
      piece(n);
    }
  }

  // The same for [0, length), in ranges of `step`.
  void ForEachRange(int64_t length, int64_t step, const auto& piece) {
    ForEach(CeilDiv(length, step),
            [&](int64_t n) { piece(Range{n * step, std::min(length, (n + 1) * step)}); });
  }

 private:
  class Board;

  Team(ThreadPool& threads, MemoryPool& pool, const CancellationPoint& cancellation, int width)
      : threads_(threads), pool_(pool), cancellation_(cancellation), width_(width) {}

  void Share(int64_t count, const std::function<void(int64_t)>& piece);

  ThreadPool& threads_;
  MemoryPool& pool_;
  const CancellationPoint& cancellation_;
  const int width_;
  std::shared_ptr<Board> board_;  // helpers may outlive the team
  bool sharing_ = false;
};

}  // namespace cuboid
