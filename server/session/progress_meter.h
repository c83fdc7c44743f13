#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "core/exchange/progress.h"

namespace cuboid {

// Follows the loops of one statement. Any thread may read it.
class ProgressMeter {
 public:
  // Stands for a running loop.
  class Loop {
   public:
    // `iterations` is 0 if it is not known.
    Loop(ProgressMeter& meter, std::string procedure, int64_t iterations, bool may_end_early);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    void NextIteration();

   private:
    ProgressMeter& meter_;
  };

  Progress Read() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Level {
    std::string procedure;
    int64_t iterations = 0;
    bool may_end_early = false;
    Clock::time_point start = Clock::now();
    int64_t done = 0;
    // Of two loops in its body, the second starts from nothing; the bar must not fall back.
    mutable double fraction_shown = 0;
  };

  const Clock::time_point start_ = Clock::now();
  mutable std::mutex mutex_;
  std::vector<Level> levels_;  // the outermost first
};

}  // namespace cuboid
