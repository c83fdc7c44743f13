#include "cpu/row_systems.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/ops/routine.h"
#include "core/ops/row_system.h"
#include "cpu/assemble.h"
#include "cpu/elimination.h"
#include "cpu/paint.h"
#include "cpu/row_kernels.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

constexpr int64_t kRowsGathered = 128;

// A dense float64 copy, which the caller may overwrite.
Block WorkingCopy(const Submatrix& submatrix, MemoryPool& pool) {
  Block copy = Block::Dense(submatrix.shape, kDouble, pool);
  Paint(submatrix, Region::Of(submatrix.shape), copy.mutable_dense<double>());
  return copy;
}

// One small system after another, each of them G plus something symmetric.
class Systems {
 public:
  Systems(const Submatrix& g, ElementType precision, Team& team)
      : k_(static_cast<int>(g.shape.rows)),
        precision_(precision),
        g_(WorkingCopy(g.Transposed(), team.pool())),
        matrix_(g_.cells(), &team.pool()),
        factor_(g_.cells(), &team.pool()),
        team_(team) {
    const DenseView<const double> cells = g_.dense<double>();
    for (int i = 0; i < k_; ++i) {
      for (int j = 0; j < i; ++j) {
        symmetric_ = symmetric_ && AreSymmetric(cells.Row(i)[j], cells.Row(j)[i], cells.Row(i)[i],
                                                cells.Row(j)[j], EpsilonOf(precision));
      }
    }
  }

  // The next system's matrix, for the caller to add to.
  double* Start() {
    std::ranges::copy(g_.mutable_values<double>(), matrix_.begin());
    return matrix_.data();
  }

  void Solve(double* b, int64_t row) {
    if (symmetric_ && SolveIfClearlyDefinite(b)) return;
    const bool finite =
        std::ranges::all_of(matrix_, [](double cell) { return std::isfinite(cell); });
    if (finite && SolveIfRegular(b)) return;
    throw Error(ErrorCode::kArgument,
                Format("the system of solve_rows for the row at position {} {}", row,
                       finite ? "is singular" : "holds NaN or an infinity"),
                finite ? "add a larger multiple of the identity to G; in als, raise l2" : "");
  }

 private:
  bool SolveIfClearlyDefinite(double* b) {
    factor_ = matrix_;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', k_, factor_.data(), k_) != 0) return false;
    for (size_t at = 0; at < factor_.size(); at += k_ + 1) {
      if (!IsClearPivot(factor_[at] * factor_[at], matrix_[at], EpsilonOf(precision_)))
        return false;
    }
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, k_, factor_.data(), k_, b,
                1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, k_, factor_.data(), k_, b, 1);
    return true;
  }

  bool SolveIfRegular(double* b) {
    const LuFactors factors(Strided<double>::ByColumns(matrix_.data(), k_, k_, k_), team_);
    if (!(factors.ReciprocalCondition() >= EpsilonOf(precision_))) return false;
    factors.Solve(Strided<double>::ByColumns(b, k_, 1, k_));
    return true;
  }

  int k_;
  ElementType precision_;
  Block g_;
  bool symmetric_ = true;
  std::pmr::vector<double> matrix_, factor_;
  Team& team_;
};

// Adds F.T @ diag(C[row, :]) @ F to a matrix, from the rows of F that C has cells for.
class WeightedGrams {
 public:
  WeightedGrams(const Submatrix& c, const Submatrix& f, MemoryPool& pool)
      : c_(Assemble(c, Kind::kSparse, kDouble, pool)),
        f_(Assemble(f, Kind::kDense, kDouble, pool)),
        plain_(kRowsGathered * f.shape.cols, &pool),
        weighted_(plain_.size(), &pool) {}

  void AddTo(double* matrix, int64_t row) {
    const SparseView<double> c = c_.sparse<double>();
    const DenseView<const double> f = f_.dense<double>();
    const auto k = static_cast<int>(f.cols);
    const Range cells = CellsOfRow(c, row);
    for (int64_t first = cells.begin; first < cells.end; first += kRowsGathered) {
      const int64_t count = std::min(kRowsGathered, cells.end - first);
      for (int64_t n = 0; n < count; ++n) {
        const double* source = f.Row(c.columns[first + n]);
        std::copy_n(source, k, &plain_[n * k]);
        std::transform(source, source + k, &weighted_[n * k],
                       [weight = c.values[first + n]](double cell) { return weight * cell; });
      }
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, k, k, static_cast<int>(count), 1,
                  plain_.data(), k, weighted_.data(), k, 1, matrix, k);
    }
  }

 private:
  Block c_, f_;
  std::pmr::vector<double> plain_, weighted_;
};

void AddTriangle(const double* triangle, int64_t k, double* matrix) {
  for (int64_t i = 0; i < k; ++i) {
    for (int64_t j = 0; j < i; ++j, ++triangle) {
      matrix[i * k + j] += *triangle;
      matrix[j * k + i] += *triangle;
    }
    matrix[i * k + i] += *triangle++;
  }
}

}  // namespace

Block SolveRowSystems(const Routine& routine, std::span<const Submatrix> operands,
                      int64_t first_row, Team& team) {
  MemoryPool& pool = team.pool();
  Block solutions = WorkingCopy(operands[0], pool);
  const DenseView<double> x = solutions.mutable_dense<double>();
  Systems systems(operands.back(), routine.precision, team);
  const auto solve_all = [&](const auto& add) {
    for (int64_t row = 0; row < x.rows; ++row) {
      team.CheckCancelled();
      add(systems.Start(), row);
      systems.Solve(x.Row(row), first_row + row);
    }
  };
  if (routine.method == Routine::Method::kSolveRows) {
    WeightedGrams grams(operands[1], operands[2], pool);
    solve_all([&](double* matrix, int64_t row) { grams.AddTo(matrix, row); });
  } else {
    const Block triangles = Assemble(operands[1], Kind::kDense, kDouble, pool);
    solve_all([&](double* matrix, int64_t row) {
      AddTriangle(triangles.dense<double>().Row(row), x.cols, matrix);
    });
  }
  return solutions;
}

Block SweepGrams(const Routine& routine, std::span<const Submatrix> operands, Team& team) {
  MemoryPool& pool = team.pool();
  const Block sides = Assemble(operands[0], Kind::kDense, kDouble, pool);
  const Block triangles = Assemble(operands[2], Kind::kDense, kDouble, pool);
  Block solutions = WorkingCopy(operands[1], pool);
  Systems systems(operands[3], routine.precision, team);
  const auto [rows, k] = solutions.shape();
  for (int64_t row = 0; row < rows; ++row) {
    team.CheckCancelled();
    double* matrix = systems.Start();
    AddTriangle(triangles.dense<double>().Row(row), k, matrix);
    const double* b = sides.dense<double>().Row(row);
    double* x = solutions.mutable_dense<double>().Row(row);
    for (int64_t sweep = 0; sweep < routine.steps; ++sweep) {
      for (int64_t n = 0; n < k; ++n) {
        const double slope = cblas_ddot(static_cast<int>(k), matrix + n * k, 1, x, 1) - b[n];
        x[n] = DescendCoordinate(x[n], slope, matrix[n * k + n]);
      }
    }
  }
  return solutions;
}

Block OuterRows(const Submatrix& factor, MemoryPool& pool) {
  const Block rows = Assemble(factor, Kind::kDense, kDouble, pool);
  const DenseView<const double> f = rows.dense<double>();
  Block triangles = Block::Dense({f.rows, f.cols * (f.cols + 1) / 2}, kDouble, pool);
  double* out = triangles.mutable_dense<double>().data;
  for (int64_t row = 0; row < f.rows; ++row) {
    for (int64_t i = 0; i < f.cols; ++i) {
      for (int64_t j = 0; j <= i; ++j) *out++ = f.Row(row)[i] * f.Row(row)[j];
    }
  }
  return triangles;
}

}  // namespace cuboid
