#include "cpu/routine.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "cpu/assemble.h"
#include "cpu/lapack.h"
#include "cpu/paint.h"
#include "cpu/row_systems.h"

namespace cuboid {
namespace {

using Operands = std::span<const Submatrix>;
using Method = Routine::Method;

constexpr int kReflectorsPerPanel = 32;

int Rows(const Submatrix& submatrix) { return static_cast<int>(submatrix.shape.rows); }
int Cols(const Submatrix& submatrix) { return static_cast<int>(submatrix.shape.cols); }
double* Cells(const Block& block) { return block.mutable_dense<double>().data; }

void RequireFinite(std::span<const double> cells) {
  if (std::ranges::all_of(cells, [](double cell) { return std::isfinite(cell); })) return;
  throw Error(ErrorCode::kArgument, "cannot factorize a matrix that holds NaN or an infinity",
              "first_cell(NOT isfinite(A)) finds it");
}

Block FiniteCopy(const Submatrix& submatrix, MemoryPool& pool) {
  Block copy = WorkingCopy(submatrix, pool);
  RequireFinite(copy.mutable_values<double>());
  return copy;
}

// LAPACK would read one triangle, and say nothing. `scale(i, j)` is a typical size of that cell.
void RequireSymmetric(DenseView<double> a, const Routine& routine, const auto& scale) {
  const double tolerance = std::sqrt(EpsilonOf(routine.precision));
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      if (std::abs(a.Row(i)[j] - a.Row(j)[i]) <= tolerance * scale(i, j)) continue;
      throw Error(
          ErrorCode::kArgument,
          Format(
              "the matrix is not symmetric: it differs at the positions ({0}, {1}) and ({1}, {0})",
              routine.first_row + i, routine.first_row + j));
    }
  }
}

void RequireConverged(int info) {
  if (info != 0)
    throw Error(ErrorCode::kArgument, Format("LAPACK did not converge (code {})", info));
}

Error Singular(const Routine& routine, double reciprocal) {
  return {ErrorCode::kArgument,
          reciprocal > 0
              ? Format("the matrix is singular in {}: its condition number is about {:.0e}",
                       NameOf(routine.precision), 1 / reciprocal)
              : "the matrix is singular",
          "lstsq(A, B, l2 => 1e-6) gives a regularized solution"};
}

// Overwrites the rows of `x` with the solutions for them.
Block Solve(const Routine& routine, const Submatrix& matrix, Block x, MemoryPool& pool) {
  const Block a = FiniteCopy(matrix.Transposed(), pool);
  const double reciprocal =
      LuSolver(Rows(matrix), pool).Solve(Cells(a), Cells(x), static_cast<int>(x.shape().rows));
  if (reciprocal >= EpsilonOf(routine.precision)) return x;
  throw Singular(routine, reciprocal);
}

Block Invert(const Routine& routine, const Submatrix& a, MemoryPool& pool) {
  const Block identity = Block::Zeros(a.shape, kDouble, pool);
  for (int i = 0; i < Rows(a); ++i) identity.mutable_dense<double>().Row(i)[i] = 1;
  return Solve(routine, a.Transposed(), identity, pool);
}

Block LogDet(const Submatrix& a, MemoryPool& pool) {
  Block result = Block::Dense({1, 1}, kDouble, pool);
  *Cells(result) = LuSolver(Rows(a), pool).LogDeterminant(Cells(FiniteCopy(a, pool)));
  return result;
}

Block Cholesky(const Routine& routine, Operands operands, MemoryPool& pool) {
  const int n = Rows(operands[0]);
  Block factor = FiniteCopy(operands[0], pool);
  const DenseView<double> l = factor.mutable_dense<double>();
  const Block diagonal = WorkingCopy(operands[1], pool);
  const std::span<double> scales = diagonal.mutable_values<double>();
  // Powers of two that bring the diagonal near 1, so that units cannot pass for ill condition.
  for (double& cell : scales) cell = cell > 0 ? std::ldexp(1, -std::ilogb(cell) / 2) : 1;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) l.Row(i)[j] = l.Row(i)[j] * scales[i] * scales[j];
  }
  RequireSymmetric(l, routine, [](int64_t /*i*/, int64_t /*j*/) { return 1.0; });

  // In a later block of a singular matrix, all cells may be mere rounding.
  const double norm =
      std::max(1.0, LAPACKE_dlange_work(LAPACK_COL_MAJOR, '1', n, n, l.data, n, nullptr));
  if (const int failed_at = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, l.data, n);
      failed_at != 0) {
    throw Error(
        ErrorCode::kArgument,
        Format(
            "the matrix is not positive definite: it is singular or indefinite from position {} on",
            routine.first_row + failed_at - 1));
  }
  std::pmr::vector<double> work(size_t{3} * n, &pool);
  std::pmr::vector<int> integers(n, &pool);
  double reciprocal = 0;
  LAPACKE_dpocon_work(LAPACK_COL_MAJOR, 'U', n, l.data, n, norm, &reciprocal, work.data(),
                      integers.data());
  const double noise = std::max(EpsilonOf(routine.precision),
                                static_cast<double>(routine.first_row) * EpsilonOf(kDouble));
  if (reciprocal < noise) throw Singular(routine, reciprocal);

  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) l.Row(i)[j] = j <= i ? l.Row(i)[j] / scales[i] : 0;
  }
  return factor;
}

Block DivideByTriangle(Operands operands, CBLAS_TRANSPOSE transpose, MemoryPool& pool) {
  const int n = Cols(operands[0]);
  const Block l = Assemble(operands[1], Kind::kDense, kDouble, pool);
  Block x = WorkingCopy(operands[0], pool);
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, transpose, CblasNonUnit, Rows(operands[0]), n,
              1, l.dense<double>().data, n, Cells(x), n);
  return x;
}

// Q is kept as Householder reflectors. The same cells always give the same factors, so one stage
// can take R and a later one Q.
class Householder {
 public:
  Householder(const Submatrix& a, MemoryPool& pool)
      : pool_(pool),
        m_(Rows(a)),
        n_(Cols(a)),
        k_(std::min(m_, n_)),
        panel_(std::min(k_, kReflectorsPerPanel)),
        columns_(FiniteCopy(a.Transposed(), pool)),
        t_(size_t{1} * panel_ * k_, &pool),
        work_(size_t{1} * panel_ * n_, &pool) {
    LAPACKE_dgeqrt_work(LAPACK_COL_MAJOR, m_, n_, panel_, Cells(columns_), m_, t_.data(), panel_,
                        work_.data());
  }

  Block R(Shape shape) const {
    Block r = Block::Zeros(shape, kDouble, pool_);
    for (int i = 0; i < k_; ++i) {
      for (int j = i; j < n_; ++j) r.mutable_dense<double>().Row(i)[j] = Sign(i) * At(i, j);
    }
    return r;
  }

  // Null stands for the identity.
  Block QTimes(const Submatrix* z, Shape shape) {
    Block product = Block::Zeros(shape, kDouble, pool_);
    const DenseView<double> c = product.mutable_dense<double>();
    const Region top = Region::Of({k_, shape.cols});
    if (z != nullptr) Paint(*z, top, c.Window(top));
    for (int i = 0; i < k_; ++i) {
      if (z == nullptr) c.Row(i)[i] = 1;
      for (int64_t j = 0; j < c.cols; ++j) c.Row(i)[j] *= Sign(i);
    }
    const auto width = static_cast<int>(shape.cols);
    LAPACKE_dgemqrt_work(LAPACK_COL_MAJOR, 'R', 'T', width, m_, k_, panel_, Cells(columns_), m_,
                         t_.data(), panel_, c.data, width, work_.data());
    return product;
  }

 private:
  double At(int i, int j) const { return columns_.dense<double>().Row(j)[i]; }
  double Sign(int i) const { return At(i, i) < 0 ? -1 : 1; }

  MemoryPool& pool_;
  int m_, n_, k_, panel_;
  Block columns_;
  std::pmr::vector<double> t_, work_;
};

Block QAboveR(const Submatrix& a, Shape shape, MemoryPool& pool) {
  const auto [m, n] = a.shape;
  const int64_t k = std::min(m, n);
  Householder factors(a, pool);
  const Submatrix both{shape,
                       {BlockSlice::At(factors.QTimes(nullptr, {m, k}), Region::Of({m, k})),
                        BlockSlice::At(factors.R({k, n}), {{m, m + k}, {0, n}})}};
  return WorkingCopy(both, pool);
}

Block Eigh(const Routine& routine, const Submatrix& matrix, Shape shape, MemoryPool& pool) {
  const int n = Rows(matrix);
  Block result = Block::Dense(shape, kDouble, pool);
  const DenseView<double> a = result.mutable_dense<double>().Window({{1, n + 1}, {0, n}});
  Paint(matrix, Region::Of(matrix.shape), a);
  RequireFinite(result.mutable_values<double>().subspan(n));
  const double largest = LAPACKE_dlange_work(LAPACK_COL_MAJOR, 'M', n, n, a.data, n, nullptr);
  // Each cell may also be off by the rounding of the largest.
  const double floor = 16 * std::sqrt(EpsilonOf(routine.precision)) * largest;
  RequireSymmetric(a, routine, [&](int64_t i, int64_t j) {
    return floor + std::abs(a.Row(i)[j]) +
           std::sqrt(std::abs(a.Row(i)[i])) * std::sqrt(std::abs(a.Row(j)[j]));
  });

  double work_size = 0;
  int integer_size = 0;
  const auto run = [&](double* work, int size, int* integers, int count) {
    RequireConverged(LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', n, a.data, n, Cells(result),
                                         work, size, integers, count));
  };
  run(&work_size, -1, &integer_size, -1);
  std::pmr::vector<double> work(static_cast<size_t>(work_size), &pool);
  std::pmr::vector<int> integers(integer_size, &pool);
  run(work.data(), static_cast<int>(work_size), integers.data(), integer_size);
  return result;
}

// LAPACK's U and V.T of the transpose, read as rows, are V.T and U.
Block Svd(const Submatrix& matrix, Shape shape, MemoryPool& pool) {
  const int m = Rows(matrix);
  const int n = Cols(matrix);
  const Block a = FiniteCopy(matrix, pool);
  Block result = Block::Dense(shape, kDouble, pool);
  const DenseView<double> out = result.mutable_dense<double>();
  std::pmr::vector<int> integers(size_t{8} * n, &pool);
  const auto run = [&](double* work, int size) {
    RequireConverged(LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, 'S', n, m, Cells(a), n, out.Row(0),
                                         out.Row(m + 1), n, out.Row(1), n, work, size,
                                         integers.data()));
  };
  double work_size = 0;
  run(&work_size, -1);
  std::pmr::vector<double> work(static_cast<size_t>(work_size), &pool);
  run(work.data(), static_cast<int>(work_size));
  return result;
}

Block RunInFloat64(const Routine& routine, Operands operands, const Region& tile, MemoryPool& pool,
                   const CancellationPoint& cancellation) {
  switch (routine.method) {
    case Method::kSolve:
      return Solve(routine, operands[1], WorkingCopy(operands[0], pool), pool);
    case Method::kInvert:
      return Invert(routine, operands[0], pool);
    case Method::kLogDet:
      return LogDet(operands[0], pool);
    case Method::kQr:
      return QAboveR(operands[0], tile.shape(), pool);
    case Method::kCholesky:
      return Cholesky(routine, operands, pool);
    case Method::kDivideByLt:
      return DivideByTriangle(operands, CblasTrans, pool);
    case Method::kDivideByL:
      return DivideByTriangle(operands, CblasNoTrans, pool);
    case Method::kQrR:
      return Householder(operands[0], pool).R(tile.shape());
    case Method::kQrQ:
      return Householder(operands[0], pool)
          .QTimes(operands.size() > 1 ? &operands[1] : nullptr, tile.shape());
    case Method::kEigh:
      return Eigh(routine, operands[0], tile.shape(), pool);
    case Method::kSvd:
      return Svd(operands[0], tile.shape(), pool);
    case Method::kOuterRows:
      return OuterRows(operands[0], pool);
    case Method::kSolveRows:
    case Method::kSolveGrams:
      return SolveRowSystems(routine, operands, tile.rows.begin, pool, cancellation);
  }
  CheckFailed("the method is known");
}

}  // namespace

Block RunRoutine(const Routine& routine, Operands operands, const Region& tile, MemoryPool& pool,
                 const CancellationPoint& cancellation) {
  return Assemble(Submatrix::Of(RunInFloat64(routine, operands, tile, pool, cancellation)),
                  Kind::kDense, routine.type, pool);
}

}  // namespace cuboid
