#pragma once

#include <cstdint>
#include <memory_resource>
#include <utility>
#include <vector>

#include "core/base/hash.h"
#include "core/data/block.h"
#include "core/data/summation.h"

namespace cuboid {

// The second stage (see summation.h) of rows of sums that get their terms in no particular order.
// Counting each row's terms would cost as much as adding them. Instead one term in `kRunLength` is
// picked, by a fixed random sequence, and ends the run of the row that it went to. So a row's runs
// have that length on average, however the terms are spread. Only its first run is a few times
// longer, so that the many rows with short sums need no total.
template <typename T>
class RowTotals {
 public:
  RowTotals(DenseView<T> sums, MemoryPool& pool)
      : sums_(sums), slots_(sums.rows, -kPicksInFirstRun, &pool), totals_(&pool) {}

  // Takes note of terms that have been added. `row_of(term)` may lie outside the sums.
  void Added(Range terms, const auto& row_of) {
    for (; next_pick_ < terms.size(); next_pick_ += 1 + Draw(0, picks_++) % (2 * kRunLength)) {
      const int64_t row = row_of(terms.begin + next_pick_);
      if (Range{0, sums_.rows}.Contains(row)) Pick(row);
    }
    next_pick_ -= terms.size();
  }

  // Puts the whole sums back.
  void Finish() && {
    for (int64_t row = 0; row < sums_.rows; ++row) {
      if (slots_[row] < 0) continue;
      const double* total = TotalOf(row);
      T* sum = sums_.Row(row);
      for (int64_t j = 0; j < sums_.cols; ++j) sum[j] = static_cast<T>(total[j] + sum[j]);
    }
  }

 private:
  static constexpr int32_t kPicksInFirstRun = 4;

  double* TotalOf(int64_t row) { return &totals_[slots_[row] * sums_.cols]; }

  void Pick(int64_t row) {
    if (int32_t& slot = slots_[row]; slot < 0) {
      if (++slot < 0) return;
      slot = static_cast<int32_t>(std::ssize(totals_) / sums_.cols);
      totals_.resize(totals_.size() + sums_.cols);
    }
    double* total = TotalOf(row);
    T* sum = sums_.Row(row);
    for (int64_t j = 0; j < sums_.cols; ++j) total[j] += std::exchange(sum[j], 0);
  }

  DenseView<T> sums_;
  // Each row's place among the totals; or, negated, how many picks it is from getting one.
  std::pmr::vector<int32_t> slots_;
  std::pmr::vector<double> totals_;
  uint64_t picks_ = 0;
  int64_t next_pick_ = kRunLength;  // counted from the next term
};

}  // namespace cuboid
