#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "optimizer/context/cost.h"
#include "optimizer/methods/schedule.h"

namespace cuboid {

class ProductSpace;

// What a schedule is predicted to cost. Its peak memory is its working set.
struct Price {
  Cost cost;
  bool fits = true;
  double least_bytes = 0;    // that some worker must hold, if it runs one tile at a time
  bool approximate = false;  // of a synthetic workload, and not of its own tasks
};

// The best that another method had to offer.
struct RejectedMethod {
  MultiplyMethod method = MultiplyMethod::kCuboid;
  CuboidSplit split;
  double task_bytes = 0;       // by the paper's Table 2
  std::optional<Price> price;  // unless those bytes ruled it out, or nobody will see it
};

struct MultiplyChoice {
  Schedule schedule;
  std::optional<Price> price;  // unless there was nothing to compare it with
  std::vector<RejectedMethod> rejected;
  std::optional<Price> approximate_price;  // to compare with theirs, if any is approximate
};

struct Pricer {
  std::function<Price(const Schedule&)> exactly;
  // For a method with too many tasks to list. Empty if they are too many even for that.
  std::function<std::optional<Price>(MultiplyMethod)> approximately;
  bool prices_all = false;  // also the methods that have no chance
};

// The fastest schedule that the settings allow. Of those that are about as fast, it is `favourite`,
// or else the one that moves the least. Throws, with the numbers, if a forced method's tasks would
// not fit on a worker.
MultiplyChoice ChooseMultiply(const ProductSpace& space, const PlanSettings& settings,
                              const std::optional<Schedule>& favourite, const Pricer& pricer);

}  // namespace cuboid
