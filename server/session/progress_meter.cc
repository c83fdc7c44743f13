#include "server/session/progress_meter.h"

#include <algorithm>
#include <utility>

namespace cuboid {

ProgressMeter::Loop::Loop(ProgressMeter& meter, std::string procedure, int64_t iterations,
                          bool may_end_early)
    : meter_(meter) {
  const std::scoped_lock lock(meter_.mutex_);
  meter_.levels_.push_back({std::move(procedure), iterations, may_end_early});
}

ProgressMeter::Loop::~Loop() {
  const std::scoped_lock lock(meter_.mutex_);
  meter_.levels_.pop_back();
}

void ProgressMeter::Loop::NextIteration() {
  const std::scoped_lock lock(meter_.mutex_);
  ++meter_.levels_.back().done;
}

Progress ProgressMeter::Read() const {
  const auto seconds_since = [now = Clock::now()](Clock::time_point then) {
    return std::max(0.0, std::chrono::duration<double>(now - then).count());
  };
  const std::scoped_lock lock(mutex_);
  if (levels_.empty()) return {seconds_since(start_)};

  double fraction = 0;
  for (double step = 1; const Level& level : levels_) {
    if (level.iterations == 0) break;
    step /= static_cast<double>(level.iterations);
    fraction += step * static_cast<double>(level.done);
  }
  const Level& outer = levels_.front();
  fraction = outer.fraction_shown = std::max(outer.fraction_shown, fraction);
  Progress progress{.seconds = seconds_since(start_),
                    .iteration = outer.done + (outer.iterations > 0 && fraction >= 1 ? 0 : 1),
                    .iterations = outer.iterations,
                    .procedure = outer.procedure,
                    .fraction = fraction,
                    .may_end_early = outer.may_end_early};
  if (fraction > 0) progress.seconds_left = seconds_since(outer.start) * (1 / fraction - 1);
  return progress;
}

}  // namespace cuboid
