#include "cpu/elimination.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/right_looking.h"
#include "cpu/team_blas.h"

namespace cuboid {
namespace {

// The power of two that brings this size near 1, as far as there is one.
template <typename T>
T ScaleFor(T size) {
  return std::ldexp(T{1}, -std::ilogb(std::max(size, std::numeric_limits<T>::min())));
}

// An estimate of 1 / cond(L U) from its 1-norm, by Higham's method.
template <typename T>
double ReciprocalConditionOf(Triangle<T> l, Triangle<T> u, double norm, Team& team) {
  const int64_t n = l.cells.rows;
  const Scratch<T> x({n, 1}, team.pool());
  const Scratch<T> work({n, 1}, team.pool());
  std::pmr::vector<int> signs(n, &team.pool());
  std::array<int, 3> state{};
  T inverse_norm = 0;
  for (int request = 0;;) {
    ForType<T>(LAPACKE_slacn2_work, LAPACKE_dlacn2_work)(n, work.data, x.data, signs.data(),
                                                         &inverse_norm, &request, state.data());
    if (request == 0) return 1 / (norm * inverse_norm);
    SolveTriangle(request == 1 ? l : u.Transposed(), x, team);
    SolveTriangle(request == 1 ? u : l.Transposed(), x, team);
    if (!std::all_of(x.data, x.data + n, [](T cell) { return std::isfinite(cell); })) return 0;
  }
}

}  // namespace

template <typename T>
LuFactors<T>::LuFactors(Strided<T> a, Team& team)
    : a_(a),
      team_(team),
      row_scales_(a.rows, &team.pool()),
      col_scales_(a.rows, &team.pool()),
      pivots_(a.rows, &team.pool()) {
  Equilibrate();
  Eliminate();
}

template <typename T>
void LuFactors<T>::Equilibrate() {
  constexpr int64_t kRowsAtOnce = 512;
  const int64_t n = a_.rows;
  T* scales = row_scales_.data();
  team_.ForEachRange(n, kRowsAtOnce, [&](Range rows) {
    for (int64_t j = 0; j < n; ++j) {
      const T* column = &a_(0, j);
      for (int64_t i = rows.begin; i < rows.end; ++i)
        scales[i] = std::max(scales[i], std::abs(column[i]));
    }
  });
  std::ranges::transform(row_scales_, scales, ScaleFor<T>);

  std::pmr::vector<T> sums(n, &team_.pool());
  ForEachBand(n, n, team_, [&](Range cols) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      T* column = &a_(0, j);
      std::transform(column, column + n, scales, column, std::multiplies());
      col_scales_[j] = ScaleFor(ForType<T>(cblas_samax, cblas_damax)(n, column, 1));
      ForType<T>(cblas_sscal, cblas_dscal)(n, col_scales_[j], column, 1);
      sums[j] = ForType<T>(cblas_sasum, cblas_dasum)(n, column, 1);
    }
  });
  norm_ = std::ranges::max(sums);
}

template <typename T>
void LuFactors<T>::Eliminate() {
  const int64_t n = a_.rows;
  const auto factor = [&](Range panel) {
    singular_ |= ForType<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work)(
                     LAPACK_COL_MAJOR, n - panel.begin, panel.size(), a_.Window(panel, panel).data,
                     a_.stride, &pivots_[panel.begin]) != 0;
    for (int64_t i = panel.begin; i < panel.end; ++i) pivots_[i] += panel.begin;
  };
  const auto update = [&](Range panel, Range strip) {
    const Range below{panel.end, n};
    const Strided<T> u = a_.Window(panel, strip);
    SwapRows(a_.Cols(strip), panel);
    SolveTriangle({.cells = a_.Window(panel, panel), .unit = true}, u, team_);
    MultiplyAdd<T>(-1, a_.Window(below, panel), u, 1, a_.Window(below, strip), team_);
  };
  FactorRightLooking(n, n, team_, factor, update);
  team_.ForEachRange(n, PanelWidthFor(n),
                     [&](Range panel) { SwapRows(a_.Cols(panel), {panel.end, n}); });
}

template <typename T>
void LuFactors<T>::SwapRows(Strided<T> columns, Range steps) const {
  if (steps.empty()) return;
  ForType<T>(LAPACKE_slaswp_work, LAPACKE_dlaswp_work)(LAPACK_COL_MAJOR, columns.cols, columns.data,
                                                       columns.stride, steps.begin + 1, steps.end,
                                                       pivots_.data(), 1);
}

template <typename T>
double LuFactors<T>::LogDeterminant() const {
  if (singular_) return -std::numeric_limits<double>::infinity();
  double logarithm = 0;
  int64_t doublings = 0;
  bool negative = false;
  for (int64_t i = 0; i < a_.rows; ++i) {
    logarithm += std::log(std::abs(double{a_(i, i)}));
    doublings += std::ilogb(row_scales_[i]) + std::ilogb(col_scales_[i]);
    negative ^= (a_(i, i) < 0) != (pivots_[i] != i + 1);
  }
  return negative ? std::nan("") : logarithm - Real(doublings) * std::numbers::ln2;
}

template <typename T>
double LuFactors<T>::ReciprocalCondition() const {
  if (singular_) return 0;
  return ReciprocalConditionOf<T>({.cells = a_, .unit = true}, {.cells = a_, .lower = false}, norm_,
                                  team_);
}

template <typename T>
void LuFactors<T>::Solve(Strided<T> b) const {
  const int64_t n = a_.rows;
  const auto scale = [&](Range cols, const std::pmr::vector<T>& scales) {
    for (int64_t j = cols.begin; j < cols.end; ++j)
      std::transform(scales.begin(), scales.end(), &b(0, j), &b(0, j), std::multiplies());
  };
  ForEachBand(b.cols, n, team_, [&](Range cols) {
    scale(cols, row_scales_);
    SwapRows(b.Cols(cols), {0, n});
  });
  SolveTriangle({.cells = a_, .unit = true}, b, team_);
  SolveTriangle({.cells = a_, .lower = false}, b, team_);
  ForEachBand(b.cols, n, team_, [&](Range cols) { scale(cols, col_scales_); });
}

// A⁻¹ = C U⁻¹ L⁻¹ P R. Each column of L⁻¹ starts on the diagonal.
template <typename T>
void LuFactors<T>::Invert(Strided<T> inverse) const {
  const int64_t n = a_.rows;
  SetToZero(inverse, team_);
  for (int64_t i = 0; i < n; ++i) inverse(i, i) = 1;
  team_.ForEachRange(n, 2 * PanelWidthFor(n), [&](Range strip) {
    const Range rest{strip.begin, n};
    SolveTriangle({.cells = a_.Window(rest, rest), .unit = true}, inverse.Window(rest, strip),
                  team_);
  });
  SolveTriangle({.cells = a_, .lower = false}, inverse, team_);
  ForEachBand(n, n, team_, [&](Range rows) {
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      T* row = &inverse(i, 0);
      for (int64_t j = n - 1; j >= 0; --j) std::swap(row[j], row[pivots_[j] - 1]);
      for (int64_t j = 0; j < n; ++j) row[j] = row[j] * col_scales_[i] * row_scales_[j];
    }
  });
}

template <typename T>
CholeskyOutcome FactorCholesky(Strided<T> a, double norm, Team& team) {
  const int64_t n = a.rows;
  std::atomic<int64_t> definite_rows = n;
  const auto factor = [&](Range panel) {
    if (definite_rows < n) return;
    const Strided<T> corner = a.Window(panel, panel);
    const int failed_at = ForType<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(
        LAPACK_COL_MAJOR, a.by_rows ? 'U' : 'L', panel.size(), corner.data, a.stride);
    if (failed_at != 0) {
      definite_rows = panel.begin + failed_at - 1;
    } else {
      SolveTriangle({corner}, a.Window({panel.end, n}, panel).Transposed(), team);
    }
  };
  FactorRightLooking(n, n, team, factor, [&](Range panel, Range strip) {
    if (definite_rows == n) SubtractGram(a.Cols(panel), a, strip, team);
  });
  if (definite_rows < n) return {definite_rows};
  const Triangle<T> l{a};
  return {n, ReciprocalConditionOf(l, l.Transposed(), norm, team)};
}

template class LuFactors<float>;
template class LuFactors<double>;
template CholeskyOutcome FactorCholesky(Strided<float>, double, Team&);
template CholeskyOutcome FactorCholesky(Strided<double>, double, Team&);

}  // namespace cuboid
