#pragma once

// Gaussian elimination and Cholesky's factorization, on a team, in float or double.

#include <memory_resource>
#include <vector>

#include "cpu/strided.h"
#include "cpu/team.h"

namespace cuboid {

// P R A C = L U, with partial pivoting. R and C scale the rows and columns alike, so that units
// cannot pass for ill condition. They are powers of two, and change no digit.
template <typename T>
class LuFactors {
 public:
  // Overwrites `a`, which is finite and goes by columns, and must outlive it.
  LuFactors(Strided<T> a, Team& team);

  // -inf if the determinant is 0, and NaN if it is negative.
  double LogDeterminant() const;
  // An estimate of 1 / cond(R A C). If it is 0, nothing can be solved.
  double ReciprocalCondition() const;
  // b = A⁻¹ b. It goes by columns.
  void Solve(Strided<T> b) const;
  // `inverse` goes by rows.
  void Invert(Strided<T> inverse) const;

 private:
  void Equilibrate();
  void Eliminate();
  void SwapRows(Strided<T> columns, Range steps) const;

  Strided<T> a_;
  Team& team_;
  std::pmr::vector<T> row_scales_, col_scales_;
  std::pmr::vector<int> pivots_;  // counted from 1
  double norm_ = 0;
  bool singular_ = false;
};

struct CholeskyOutcome {
  int64_t definite_rows = 0;  // all of them, unless it failed
  double reciprocal_condition = 0;
};

// Overwrites the lower triangle of a matrix whose 1-norm is `norm` with L.
template <typename T>
CholeskyOutcome FactorCholesky(Strided<T> a, double norm, Team& team);

}  // namespace cuboid
