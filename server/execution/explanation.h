#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "optimizer/plan/plan.h"

namespace cuboid {

// The answer to EXPLAIN, collected from the plans of one statement.
class Explanation {
 public:
  // Both lists are by stage. `actual` is empty if the plan has not run. A plan is not new if
  // an earlier iteration of a loop made it.
  void Add(const Plan& plan, bool is_new, const Cluster& cluster,
           std::span<const double> peak_memory_bytes, std::span<const Cost> actual);
  // Makes it the answer to EXPLAIN ANALYZE.
  void SetSeconds(double seconds) { seconds_ = seconds; }

  std::string Text() const;
  std::string Json() const;

 private:
  // The whole statement's, with the time that it spent outside of stages.
  Cost Actual() const;

  int64_t stage_count_ = 0;
  int64_t wave_count_ = 0;
  int64_t plans_made_ = 0;
  int64_t stages_drawn_ = 0;
  std::string trees_;
  // As JSON, so that no plan is kept, and with it the matrices that it read.
  std::vector<std::string> stages_, multiplies_;
  Cost estimated_;
  Cost actual_;
  std::optional<double> seconds_;
};

}  // namespace cuboid
