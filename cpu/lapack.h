#pragma once

// What the routines share. LAPACK is column-major, so it sees the transpose of a block.

#include <memory_resource>
#include <vector>

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// A dense float64 copy, which the caller may overwrite.
Block WorkingCopy(const Submatrix& submatrix, MemoryPool& pool);

// Solves systems of one order by Gaussian elimination with partial pivoting.
class LuSolver {
 public:
  LuSolver(int order, MemoryPool& pool);

  // Overwrites the column-major `a` with its factors, and the columns of `b` with the solutions.
  // Returns an estimate of 1 / cond(a), taken after its rows and columns were scaled alike. If that
  // is 0, `b` is unchanged.
  double Solve(double* a, double* b, int columns);
  // Overwrites `a` likewise. It is -inf if the determinant is 0, and NaN if that is negative.
  double LogDeterminant(double* a);

 private:
  int order_;
  std::pmr::vector<double> row_scales_, col_scales_, work_;
  std::pmr::vector<int> pivots_, integer_work_;
};

}  // namespace cuboid
