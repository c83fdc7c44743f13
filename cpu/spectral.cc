#include "cpu/spectral.h"

#include <lapacke.h>

#include <cmath>
#include <limits>
#include <memory_resource>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "cpu/householder.h"
#include "cpu/lapack.h"
#include "cpu/team_blas.h"

namespace cuboid {
namespace {

// LAPACK reduces this many columns at a time, if it has the room.
constexpr int64_t kReducedAtOnce = 32;

void RequireConverged(int info) {
  if (info != 0)
    throw Error(ErrorCode::kArgument, Format("LAPACK did not converge (code {})", info));
}

// Scales a matrix whose squares could leave the range. Gives the power of two that undoes it.
template <typename T>
int Normalize(Strided<T> a, T largest, Team& team) {
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  if (std::abs(exponent) < std::numeric_limits<T>::max_exponent / 4) return 0;
  ForEachBand(a.cols, a.rows, team, [&](Range cols) {
    for (int64_t j = cols.begin; j < cols.end; ++j) {
      for (int64_t i = 0; i < a.rows; ++i) a(i, j) = std::ldexp(a(i, j), -exponent);
    }
  });
  return exponent;
}

// The team maps its pages, which LAPACK would do alone, and without a check for cancellation.
template <typename T>
Scratch<T> MappedScratch(Shape shape, Team& team) {
  const Scratch<T> scratch(shape, team.pool());
  SetToZero(scratch, team);
  return scratch;
}

// Exchanges two squares, and transposes both.
template <typename T>
void SwapTransposed(Strided<T> a, Strided<T> b, Team& team) {
  constexpr int64_t kBand = 8;
  team.ForEachRange(a.rows, kBand, [&](Range rows) {
    for (int64_t j = 0; j < a.cols; ++j) {
      for (int64_t i = rows.begin; i < rows.end; ++i) std::swap(a(i, j), b(j, i));
    }
  });
}

}  // namespace

template <typename T>
void FindEigenvectors(Strided<T> a, T largest, T* values, Strided<T> vectors, Team& team) {
  const int64_t n = a.rows;
  const int exponent = Normalize(a, largest, team);
  std::pmr::vector<T> off_diagonal(n, &team.pool());
  std::pmr::vector<T> taus(n, &team.pool());
  SetToZero(vectors, team);
  {
    const Scratch<T> work = MappedScratch<T>({n, n + 5}, team);
    std::pmr::vector<int> integers(5 * n + 3, &team.pool());
    const LapackOnTeam sharing(team);
    ForType<T>(LAPACKE_ssytrd_work, LAPACKE_dsytrd_work)(LAPACK_COL_MAJOR, 'L', n, a.data, a.stride,
                                                         values, off_diagonal.data(), taus.data(),
                                                         work.data, n * work.cols);
    RequireConverged(ForType<T>(LAPACKE_sstedc_work, LAPACKE_dstedc_work)(
        LAPACK_COL_MAJOR, 'I', n, values, off_diagonal.data(), vectors.data, vectors.stride,
        work.data, n * work.cols, integers.data(), integers.size()));
  }
  for (int64_t i = 0; i < n; ++i) values[i] = std::ldexp(values[i], exponent);
  if (n > 1)
    Reflectors<T>::Of(a.Window({1, n}, {0, n - 1}), taus.data(), team)
        .Apply(vectors.Rows({1, n}), team);
}

template <typename T>
void FindSingularVectors(Strided<T> a, T largest, T* values, Strided<T> u, Strided<T> vt,
                         Team& team) {
  const int64_t m = a.rows;
  const int64_t n = a.cols;
  const int exponent = Normalize(a, largest, team);
  std::pmr::vector<T> off_diagonal(n, &team.pool());
  std::pmr::vector<T> left_taus(n, &team.pool());
  std::pmr::vector<T> right_taus(n, &team.pool());
  SetToZero(u, team);
  SetToZero(vt, team);
  {
    const Scratch<T> work =
        MappedScratch<T>({n, std::max(3 * n + 4, kReducedAtOnce * CeilDiv(m + n, n))}, team);
    std::pmr::vector<int> integers(8 * n, &team.pool());
    const LapackOnTeam sharing(team);
    ForType<T>(LAPACKE_sgebrd_work, LAPACKE_dgebrd_work)(
        LAPACK_COL_MAJOR, m, n, a.data, a.stride, values, off_diagonal.data(), left_taus.data(),
        right_taus.data(), work.data, n * work.cols);
    // It writes by columns. Each side goes into the other's place, and one pass mends both.
    RequireConverged(ForType<T>(LAPACKE_sbdsdc_work, LAPACKE_dbdsdc_work)(
        LAPACK_COL_MAJOR, 'U', 'I', n, values, off_diagonal.data(), vt.data, vt.stride, u.data,
        u.stride, nullptr, nullptr, work.data, integers.data()));
  }
  SwapTransposed(u.Rows({0, n}), vt, team);
  for (int64_t i = 0; i < n; ++i) values[i] = std::ldexp(values[i], exponent);
  Reflectors<T>::Of(a, left_taus.data(), team).Apply(u, team);
  if (n > 1) {
    Reflectors<T>::Of(a.Window({0, n - 1}, {1, n}).Transposed(), right_taus.data(), team)
        .Apply(vt.Transposed().Rows({1, n}), team);
  }
}

template void FindEigenvectors(Strided<float>, float, float*, Strided<float>, Team&);
template void FindEigenvectors(Strided<double>, double, double*, Strided<double>, Team&);
template void FindSingularVectors(Strided<float>, float, float*, Strided<float>, Strided<float>,
                                  Team&);
template void FindSingularVectors(Strided<double>, double, double*, Strided<double>,
                                  Strided<double>, Team&);

}  // namespace cuboid
