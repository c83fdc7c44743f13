#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <ranges>
#include <utility>
#include <vector>

#include "core/data/sparse_builder.h"
#include "cpu/column_set.h"

namespace cuboid {

// Adds up the terms of one sparse row after another, in the order in which they are given.
// It keeps a sum for every column if the work pays for that and memory allows, and otherwise sorts
// each row's terms.
template <typename T, typename Sum>
class RowAccumulator {
 public:
  // `total_terms` is how many there will be in all rows together; counting may stop at `cols`.
  RowAccumulator(int64_t cols, int64_t total_terms, MemoryPool& pool)
      : dense_(cols <= std::min(kMaxDenseCols, pool.limit_bytes() / kBudgetBytesPerCol) &&
               cols / kColsPerTerm <= total_terms),
        sums_(dense_ ? cols : 0, &pool),
        met_(dense_ ? cols : 0, pool),
        terms_(&pool) {}

  // Adds `scale` times these cells of a sparse block.
  void Add(T scale, const uint32_t* columns, const T* values, Range cells) {
    if (!dense_) {
      for (int64_t c = cells.begin; c < cells.end; ++c)
        terms_.push_back({columns[c], static_cast<uint32_t>(terms_.size()), scale * values[c]});
      return;
    }
    row_terms_ += cells.size();
    if (!IsCrowded()) met_.Insert({columns + cells.begin, columns + cells.end});
    Sum* sums = sums_.data();
    for (int64_t c = cells.begin; c < cells.end; ++c) sums[columns[c]] += scale * values[c];
  }

  // Hands over the sums that are not zero, and starts a new row.
  void Flush(int64_t row, SparseBuilder<T>& out) {
    if (!dense_) {
      FlushTerms(row, out);
      return;
    }
    const auto take = [sums = sums_.data()](uint32_t col) {
      return static_cast<T>(std::exchange(sums[col], 0));
    };
    const std::span met = met_.Take();
    if (IsCrowded()) {
      out.AddNonZeros(row, std::views::iota(uint32_t{0}, static_cast<uint32_t>(sums_.size())),
                      take);
    } else {
      out.AddNonZeros(row, met, take);
    }
    row_terms_ = 0;
  }

 private:
  static constexpr int64_t kMaxDenseCols = int64_t{1} << 21;
  // Every thread may have one, and plans leave only their margin for it.
  static constexpr int64_t kBudgetBytesPerCol = 32 * (sizeof(Sum) + sizeof(uint32_t));
  // Clearing this many sums costs about as much as sorting one term.
  static constexpr int64_t kColsPerTerm = 16;

  struct Addend {
    uint32_t col;
    uint32_t order;
    T value;
  };

  // Whether it costs less to look at all sums of this row than to note which have had a term.
  bool IsCrowded() const { return row_terms_ > std::ssize(sums_) / 4; }

  void FlushTerms(int64_t row, SparseBuilder<T>& out) {
    std::ranges::sort(terms_, {},
                      [](const Addend& term) { return uint64_t{term.col} << 32 | term.order; });
    for (auto term = terms_.begin(); term != terms_.end();) {
      const uint32_t col = term->col;
      Sum sum = 0;
      for (; term != terms_.end() && term->col == col; ++term) sum += term->value;
      if (sum != 0) out.Add(row, col, static_cast<T>(sum));
    }
    terms_.clear();
  }

  bool dense_;
  int64_t row_terms_ = 0;
  std::pmr::vector<Sum> sums_;
  ColumnSet met_;
  std::pmr::vector<Addend> terms_;
};

}  // namespace cuboid
