#include "cpu/routine.h"

#include <cblas.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/ops/routine_traits.h"
#include "cpu/assemble.h"
#include "cpu/elimination.h"
#include "cpu/householder.h"
#include "cpu/paint.h"
#include "cpu/row_iterations.h"
#include "cpu/row_systems.h"
#include "cpu/spectral.h"
#include "cpu/team_blas.h"
#include "cpu/transfer.h"

namespace cuboid {
namespace {

using Operands = std::span<const Submatrix>;
using Method = Routine::Method;

Error Singular(const Routine& routine, double reciprocal) {
  return {ErrorCode::kArgument,
          reciprocal > 0
              ? Format("the matrix is singular in {}: its condition number is about {:.0e}",
                       NameOf(routine.precision), 1 / reciprocal)
              : "the matrix is singular",
          "lstsq(A, B, l2 => 1e-6) gives a regularized solution"};
}

// Whether a tile has the same bits as its mirror image. No side of it exceeds `kSide`.
template <int64_t kSide, typename T>
bool MirrorsExactly(Strided<T> a, const Region& tile) {
  const DenseView<const T> stored = a.AsConst().AsStored();
  const DenseView<const T> cells = stored.Window(tile);
  std::array<T, kSide * kSide> image;
  Transfer(stored.Window(tile.Transposed()), /*transposed=*/true,
           DenseView<T>{image.data(), cells.rows, cells.cols, kSide},
           [](T& cell, T value) { cell = value; });
  for (int64_t i = 0; i < cells.rows; ++i) {
    if (std::memcmp(cells.Row(i), &image[i * kSide], cells.cols * sizeof(T)) != 0) return false;
  }
  return true;
}

// The methods that fill `out` by a factorization, with all arithmetic in T.
template <typename T>
class Factorizer {
 public:
  Factorizer(const Routine& routine, Strided<T> out, Team& team)
      : routine_(routine), out_(out), team_(team) {}

  void Solve(const Submatrix& b, const Submatrix& matrix) const {
    const Scratch<T> a = FiniteCopy(matrix);
    const LuFactors<T> factors = RegularFactors(a);
    Load(b, out_, [](int64_t /*i*/, std::span<T> /*row*/) {});
    factors.Solve(out_.Transposed());
  }

  void Invert(const Submatrix& matrix) const {
    const Scratch<T> a = FiniteCopy(matrix);
    RegularFactors(a).Invert(out_);
  }

  void LogDet(const Submatrix& matrix) const {
    const Scratch<T> a = FiniteCopy(matrix);
    out_(0, 0) = LuFactors<T>(a, team_).LogDeterminant();
  }

  void Cholesky(const Submatrix& matrix, const Submatrix& diagonal) const {
    const int64_t n = out_.rows;
    std::pmr::vector<T> scales(n, &team_.pool());
    Paint(diagonal, Region::Of({n, 1}), DenseView<T>{scales.data(), n, 1, 1});
    // Powers of two that bring the diagonal near 1, so that units cannot pass for ill condition.
    for (T& cell : scales) cell = cell > 0 ? std::ldexp(T{1}, -std::ilogb(cell) / 2) : 1;
    std::pmr::vector<T> sums(n, &team_.pool());
    Load(matrix, out_, [&](int64_t i, std::span<T> row) {
      RequireFinite(row);
      for (int64_t j = 0; j < n; ++j) row[j] = row[j] * scales[i] * scales[j];
      sums[i] = SumOfSizes(row);
    });
    RequireSymmetric(out_, [](int64_t /*i*/, int64_t /*j*/) { return 1.0; });

    // In a later block of a singular matrix, all cells may be mere rounding.
    const double norm = std::max<double>(1, std::ranges::max(sums));
    const auto [definite_rows, reciprocal] = FactorCholesky(out_, norm, team_);
    if (definite_rows < n) {
      throw Error(ErrorCode::kArgument,
                  Format("the matrix is not positive definite: it is singular or indefinite from "
                         "position {} on",
                         routine_.first_row + definite_rows));
    }
    const double noise =
        std::max(EpsilonOf(routine_.precision), Real(routine_.first_row) * EpsilonOf(kDouble));
    if (reciprocal < noise) throw Singular(routine_, reciprocal);

    ForEachBand(n, n, team_, [&](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i) {
        T* row = &out_(i, 0);
        ForType<T>(cblas_sscal, cblas_dscal)(i + 1, 1 / scales[i], row, 1);
        std::fill(row + i + 1, row + n, T{0});
      }
    });
  }

  // X Lᵀ = B is L Xᵀ = Bᵀ.
  void Divide(const Submatrix& b, const Submatrix& lower, bool by_transpose) const {
    const Block cells = Assemble(lower, Kind::kDense, kElementTypeOf<T>, team_.pool());
    const Triangle<T> l{Strided<T>::Of(cells.mutable_dense<T>())};
    Load(b, out_, [](int64_t /*i*/, std::span<T> /*row*/) {});
    SolveTriangle(by_transpose ? l : l.Transposed(), out_.Transposed(), team_);
  }

  // Fills the first `q_rows` of the result with Q, times Z if there is one, and the rest with R.
  void Qr(const Submatrix& matrix, int64_t q_rows, const Submatrix* z) const {
    const Scratch<T> a = FiniteCopy(matrix);
    const auto reflectors = Reflectors<T>::OfQr(a, team_);
    const int64_t k = std::min(a.rows, a.cols);
    const auto sign = [&](int64_t i) { return a(i, i) < 0 ? T{-1} : T{1}; };
    SetToZero(out_, team_);
    if (q_rows < out_.rows) {
      ForEachBand(k, a.cols, team_, [&](Range rows) {
        for (int64_t j = rows.begin; j < a.cols; ++j) {
          for (int64_t i = rows.begin; i < std::min(rows.end, j + 1); ++i)
            out_(q_rows + i, j) = sign(i) * a(i, j);
        }
      });
    }
    if (q_rows == 0) return;
    const Strided<T> q = out_.Window({0, q_rows}, {0, z != nullptr ? out_.cols : k});
    std::atomic<bool> triangular = true;  // as Z is in TSQR
    if (z != nullptr) {
      Load(*z, q.Rows({0, k}), [&](int64_t i, std::span<T> row) {
        for (T& cell : row) cell *= sign(i);
        if (SumOfSizes(row.first(i)) != 0) triangular = false;
      });
    } else {
      for (int64_t i = 0; i < k; ++i) q(i, i) = sign(i);
    }
    reflectors.Apply(q, team_, triangular);
  }

  void Eigh(const Submatrix& matrix) const {
    const Scratch<T> a = FiniteCopy(matrix);
    const T largest = LargestSize(a);
    // Each cell may also be off by the rounding of the largest.
    const double floor = 16 * std::sqrt(EpsilonOf(routine_.precision)) * largest;
    std::pmr::vector<double> roots(a.rows, &team_.pool());
    for (int64_t i = 0; i < a.rows; ++i) roots[i] = std::sqrt(std::abs(a(i, i)));
    RequireSymmetric(
        a, [&](int64_t i, int64_t j) { return floor + std::abs(a(i, j)) + roots[i] * roots[j]; });
    FindEigenvectors<T>(a, largest, out_.data, out_.Rows({1, out_.rows}).Transposed(), team_);
  }

  void Svd(const Submatrix& matrix) const {
    const Scratch<T> a = FiniteCopy(matrix);
    FindSingularVectors<T>(a, LargestSize(a), out_.data, out_.Rows({1, 1 + a.rows}),
                           out_.Rows({1 + a.rows, out_.rows}), team_);
  }

 private:
  static T SumOfSizes(std::span<const T> cells) {
    return ForType<T>(cblas_sasum, cblas_dasum)(cells.size(), cells.data(), 1);
  }

  static void RequireFinite(std::span<const T> cells) {
    if (std::isfinite(SumOfSizes(cells)) ||
        std::ranges::all_of(cells, [](T cell) { return std::isfinite(cell); }))
      return;
    throw Error(ErrorCode::kArgument, "cannot factorize a matrix that holds NaN or an infinity",
                "first_cell(NOT isfinite(A)) finds it");
  }

  // Copies to a matrix that goes by rows, and calls `then(i, row)` while the row is in the cache.
  void Load(const Submatrix& from, Strided<T> to, const auto& then) const {
    ForEachBand(to.rows, to.cols, team_, [&](Range rows) {
      Paint(from, {rows, {0, to.cols}}, to.Rows(rows).AsStored());
      for (int64_t i = rows.begin; i < rows.end; ++i) then(i, std::span<T>(&to(i, 0), to.cols));
    });
  }

  Scratch<T> FiniteCopy(const Submatrix& matrix) const {
    const Scratch<T> copy(matrix.shape, team_.pool());
    Load(matrix.Transposed(), copy.Transposed(),
         [](int64_t /*j*/, std::span<T> column) { RequireFinite(column); });
    return copy;
  }

  T LargestSize(const Scratch<T>& a) const {
    std::pmr::vector<T> largest(a.cols, &team_.pool());
    ForEachBand(a.cols, a.rows, team_, [&](Range cols) {
      for (int64_t j = cols.begin; j < cols.end; ++j)
        largest[j] = ForType<T>(cblas_samax, cblas_damax)(a.rows, &a(0, j), 1);
    });
    return std::ranges::max(largest);
  }

  // LAPACK would read one triangle, and say nothing. `scale(i, j)` is a typical size of that cell.
  void RequireSymmetric(Strided<T> a, const auto& scale) const {
    const double tolerance = std::sqrt(EpsilonOf(routine_.precision));
    const auto differs = [&](int64_t i, int64_t j) {
      return !(std::abs(a(i, j) - a(j, i)) <= tolerance * scale(i, j));
    };
    std::pmr::vector<int64_t> first_differing(a.rows, a.cols, &team_.pool());
    constexpr int64_t kSide = 64;
    team_.ForEachRange(a.rows, kSide, [&](Range rows) {
      for (int64_t left = 0; left < rows.end; left += kSide) {
        const Range cols{left, std::min(rows.end, left + kSide)};
        if (MirrorsExactly<kSide>(a, {rows, cols})) continue;
        for (int64_t i = rows.begin; i < rows.end; ++i) {
          for (int64_t j = left; j < std::min(i, cols.end); ++j) {
            if (differs(i, j)) first_differing[i] = std::min(first_differing[i], j);
          }
        }
      }
    });
    for (int64_t i = 0; i < a.rows; ++i) {
      if (first_differing[i] == a.cols) continue;
      throw Error(
          ErrorCode::kArgument,
          Format(
              "the matrix is not symmetric: it differs at the positions ({0}, {1}) and ({1}, {0})",
              routine_.first_row + i, routine_.first_row + first_differing[i]));
    }
  }

  LuFactors<T> RegularFactors(Strided<T> a) const {
    LuFactors<T> factors(a, team_);
    const double reciprocal = factors.ReciprocalCondition();
    if (reciprocal >= EpsilonOf(routine_.precision)) return factors;
    throw Singular(routine_, reciprocal);
  }

  const Routine& routine_;
  Strided<T> out_;
  Team& team_;
};

// In TSQR a band's R and Q come from two stages, maybe on workers with different threads, and need
// the same factors to the last digit. Narrow bands are many, and too short to share.
int WidthFor(Method method, Shape matrix, const Team& team) {
  if (method != Method::kQrR && method != Method::kQrQ) return team.width();
  return matrix.cols <= 256 ? 1 : 8;
}

template <typename T>
Block RunIn(const Routine& routine, Operands operands, const Region& tile, Team& team) {
  const auto filled = [&](auto method, const auto&... arguments) {
    Block result = Block::Dense(tile.shape(), kElementTypeOf<T>, team.pool());
    const Factorizer<T> factorizer(routine, Strided<T>::Of(result.mutable_dense<T>()), team);
    std::invoke(method, factorizer, operands[0], arguments...);
    return result;
  };
  using On = Factorizer<T>;
  const int64_t rows = operands[0].shape.rows;
  switch (routine.method) {
    case Method::kSolve:
      return filled(&On::Solve, operands[1]);
    case Method::kInvert:
      return filled(&On::Invert);
    case Method::kLogDet:
      return filled(&On::LogDet);
    case Method::kCholesky:
      return filled(&On::Cholesky, operands[1]);
    case Method::kDivideByLt:
    case Method::kDivideByL:
      return filled(&On::Divide, operands[1], routine.method == Method::kDivideByLt);
    case Method::kQrR:
      return filled(&On::Qr, 0, nullptr);
    case Method::kQrQ:
      return filled(&On::Qr, rows, operands.size() > 1 ? &operands[1] : nullptr);
    case Method::kQr:
      return filled(&On::Qr, rows, nullptr);
    case Method::kEigh:
      return filled(&On::Eigh);
    case Method::kSvd:
      return filled(&On::Svd);
    case Method::kOuterRows:
      return OuterRows(operands[0], team.pool());
    case Method::kSolveRows:
    case Method::kSolveGrams:
      return SolveRowSystems(routine, operands, tile.rows.begin, team);
    case Method::kRefineRows:
    case Method::kSweepRows:
      return IterateRows(routine, operands, team);
    case Method::kSweepGrams:
      return SweepGrams(routine, operands, team);
    case Method::kSweep:
      return SweepBand(routine, operands, team);
  }
  CheckFailed("the method is known");
}

}  // namespace

Block RunRoutine(const Routine& routine, Operands operands, const Region& tile, Team& team) {
  const Shape leading = operands[0].shape;
  Team sized = team.WithWidth(WidthFor(routine.method, leading, team));
  const Block result = WithElement(ArithmeticOf(routine, leading), [&]<typename T>() {
    return RunIn<T>(routine, operands, tile, sized);
  });
  return Assemble(Submatrix::Of(result), Kind::kDense, routine.type, team.pool());
}

}  // namespace cuboid
