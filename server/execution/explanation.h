#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "optimizer/plan/plan.h"
#include "optimizer/query/outline.h"

namespace cuboid {

// What the coordinator has done for a query so far.
struct QueryWork {
  std::atomic<int64_t> rows_read = 0;  // of matrices and tables
  int64_t rows = 0;                    // of the result
  std::optional<double> seconds;       // once it has run
};

// The answer to EXPLAIN, collected from the plans of one statement.
class Explanation {
 public:
  // Both lists are by stage. `actual` is empty if the plan has not run. A plan is not new if
  // an earlier iteration of a loop made it.
  void Add(const Plan& plan, bool is_new, const Cluster& cluster,
           std::span<const double> peak_memory_bytes, std::span<const Cost> actual);
  // For a planned query, which `is_ahead` if another's plan waits for it. The caller counts its
  // work.
  std::shared_ptr<QueryWork> AddQuery(const Query& query, bool is_ahead);
  // Makes it the answer to EXPLAIN ANALYZE.
  void SetSeconds(double seconds) { seconds_ = seconds; }

  std::string Text() const;
  std::string Json() const;

 private:
  struct ShownQuery {
    std::vector<QueryStep> steps;
    bool is_ahead = false;
    std::shared_ptr<const QueryWork> work;
  };

  std::string QueriesText() const;
  // The whole statement's, with the time that it spent outside of stages.
  Cost Actual() const;

  std::vector<ShownQuery> queries_;  // the first ones
  int64_t query_count_ = 0;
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
