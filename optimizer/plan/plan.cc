#include "optimizer/plan/plan.h"

#include <set>

namespace cuboid {

std::vector<SlotId> Stage::Reads() const {
  std::vector<SlotId> reads;
  std::set<SlotId> seen;
  for (const StageInput& input : inputs) {
    for (const View::Part& part : input.view.parts) {
      if (seen.insert(part.slot).second) reads.push_back(part.slot);
    }
  }
  return reads;
}

std::vector<Range> Plan::Waves() const {
  std::vector<Range> waves;
  for (int64_t n = 0; n < std::ssize(stages); ++n) {
    if (n == 0 || stages[n].wave != stages[n - 1].wave) waves.push_back({n, n});
    ++waves.back().end;
  }
  return waves;
}

}  // namespace cuboid
