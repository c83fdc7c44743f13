#include "cpu/lapack.h"

#include <lapacke.h>

#include <cmath>

#include "cpu/paint.h"

namespace cuboid {

Block WorkingCopy(const Submatrix& submatrix, MemoryPool& pool) {
  Block copy = Block::Dense(submatrix.shape, ElementType::kFloat64, pool);
  Paint(submatrix, Region::Of(submatrix.shape), copy.mutable_dense<double>());
  return copy;
}

LuSolver::LuSolver(int order, MemoryPool& pool)
    : order_(order),
      row_scales_(order, &pool),
      col_scales_(order, &pool),
      work_(size_t{4} * order, &pool),
      pivots_(order, &pool),
      integer_work_(order, &pool) {}

double LuSolver::Solve(double* a, double* b, int columns) {
  const int n = order_;
  const auto scale_rows = [n](double* column, const std::pmr::vector<double>& scales,
                              double factor) {
    for (int i = 0; i < n; ++i) column[i] = column[i] * scales[i] * factor;
  };
  // The scales are powers of two, so they change no digit.
  double unused = 0;
  if (LAPACKE_dgeequb_work(LAPACK_COL_MAJOR, n, n, a, n, row_scales_.data(), col_scales_.data(),
                           &unused, &unused, &unused) != 0)
    return 0;
  for (int64_t j = 0; j < n; ++j) scale_rows(a + j * n, row_scales_, col_scales_[j]);

  const double norm = LAPACKE_dlange_work(LAPACK_COL_MAJOR, '1', n, n, a, n, nullptr);
  if (LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, a, n, pivots_.data()) != 0) return 0;
  double reciprocal = 0;
  LAPACKE_dgecon_work(LAPACK_COL_MAJOR, '1', n, a, n, norm, &reciprocal, work_.data(),
                      integer_work_.data());

  for (int64_t j = 0; j < columns; ++j) scale_rows(b + j * n, row_scales_, 1);
  LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'N', n, columns, a, n, pivots_.data(), b, n);
  for (int64_t j = 0; j < columns; ++j) scale_rows(b + j * n, col_scales_, 1);
  return reciprocal;
}

double LuSolver::LogDeterminant(double* a) {
  const int64_t n = order_;
  if (Solve(a, a, 0) == 0) return -HUGE_VAL;
  double sum = 0;
  bool negative = false;
  for (int64_t i = 0; i < n; ++i) {
    const double pivot = a[i * n + i];
    sum += std::log(std::abs(pivot)) - std::log(row_scales_[i]) - std::log(col_scales_[i]);
    negative ^= (pivot < 0) != (pivots_[i] != i + 1);
  }
  return negative ? std::nan("") : sum;
}

}  // namespace cuboid
