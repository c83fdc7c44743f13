#include "cpu/scan.h"

#include <utility>

#include "core/base/check.h"

namespace cuboid {
namespace {

// Calls `visit(row, col, lane, sum)` with the running sum at each cell, and returns the totals.
template <typename T>
Block Scan(const Block& tile, ReduceAxis lanes, MemoryPool& pool, const auto& visit) {
  CUBOID_CHECK(tile.kind() == Kind::kDense && lanes != ReduceAxis::kWhole);
  const DenseView<const T> cells = tile.dense<T>();
  const bool by_rows = lanes == ReduceAxis::kRows;
  Block totals = Block::Zeros({1, by_rows ? cells.rows : cells.cols}, ElementType::kFloat64, pool);
  double* const sums = totals.mutable_dense<double>().data;
  const auto run = [&](int64_t lane, int64_t length, const auto& place) {
    double sum = 0;
    for (int64_t n = 0; n < length; ++n) {
      const auto [row, col] = place(n);
      visit(row, col, lane, sum += cells.Row(row)[col]);
    }
    sums[lane] = sum;
  };
  if (by_rows) {
    for (int64_t row = 0; row < cells.rows; ++row)
      run(row, cells.cols, [row](int64_t n) { return std::pair(row, n); });
  } else if (cells.cols == 1) {  // its sum stays in a register
    run(0, cells.rows, [](int64_t n) { return std::pair(n, int64_t{0}); });
  } else {
    for (int64_t row = 0; row < cells.rows; ++row) {
      for (int64_t col = 0; col < cells.cols; ++col)
        visit(row, col, col, sums[col] += cells.Row(row)[col]);
    }
  }
  return totals;
}

}  // namespace

Block LaneTotals(const Block& tile, ReduceAxis lanes, MemoryPool& pool) {
  return WithElement(tile.type(), [&]<typename T>() {
    return Scan<T>(tile, lanes, pool, [](int64_t, int64_t, int64_t, double) {});
  });
}

Block RunningSums(const Block& tile, ReduceAxis lanes, const std::optional<Block>& carry,
                  MemoryPool& pool) {
  const auto [rows, cols] = tile.shape();
  const Shape one_each{1, lanes == ReduceAxis::kRows ? rows : cols};
  const Block before = carry ? *carry : Block::Zeros(one_each, ElementType::kFloat64, pool);
  CUBOID_CHECK(before.shape() == one_each);
  Block result = Block::Dense(tile.shape(), tile.type(), pool);
  WithElement(tile.type(), [&]<typename T>() {
    Scan<T>(tile, lanes, pool,
            [out = result.mutable_dense<T>(), start = before.dense<double>().data](
                int64_t row, int64_t col, int64_t lane, double sum) {
              out.Row(row)[col] = static_cast<T>(start[lane] + sum);
            });
  });
  return result;
}

}  // namespace cuboid
