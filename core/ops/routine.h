#pragma once

#include <cstdint>
#include <span>

#include "core/base/geometry.h"
#include "core/data/element.h"

namespace cuboid {

// The type in which solvers keep what lies between their routines.
inline constexpr ElementType kDouble = ElementType::kFloat64;

// A dense factorization or solver that one worker runs. Its first operand, and those marked so, are
// a band of rows that goes with the band of the result; the others are whole.
struct Routine {
  enum class Method : uint8_t {
    kSolve,       // (B, A): X with A X.T = B.T
    kCholesky,    // (A, d): lower L. The column d is the diagonal of the matrix that A came from
    kDivideByLt,  // (B, L): X with X L.T = B, for a lower triangular L
    kDivideByL,   // (B, L): X with X L = B
    kQrR,         // (A): its R, with no negative diagonal cell, above as many zero rows as it takes
    kQrQ,         // (A [, band Z]): its thin Q, times the first rows of Z
    kEigh,        // (A): the eigenvalues as a row, ascending, above the eigenvectors as rows
    kSvd,         // (A), which is not wide: the singular values as a row, above U, above V.T
    kSolveRows,   // (B, band C, F, G), with a sparse C: as `solve_rows`
    kOuterRows,   // (F): for each row f, the lower triangle of f.T f
    kSolveGrams,  // (B, band S, G): as `solve_rows`, with S = C times those triangles
    kQr,          // (A): its thin Q, with zeros to the right if A is wide, above its R
    kInvert,      // (A): its inverse
    kLogDet,      // (A): the logarithm of its determinant
    // These improve each row of X, for the systems of `kSolveRows`, of `kSolveGrams`, or of G
    // alone.
    kRefineRows,  // (B, band X, band C, F, G): by conjugate gradients
    kSweepRows,   // (B, band X, band C, F, G): by coordinate descent, as `nnls_rows`
    kSweepGrams,  // (B, band X, band S, G): likewise
    kSweep,       // (B, band X, G): likewise
  };

  // A row's steps cannot be cancelled.
  static constexpr int64_t kMostSteps = 1000;

  Method method = Method::kSolve;
  ElementType type = ElementType::kFloat64;       // of the result
  ElementType precision = ElementType::kFloat64;  // of the data, by which it judges singularity
  int64_t first_row = 0;                          // of a leading operand that is part of another
  int64_t steps = 0;                              // of a method that improves X

  bool operator==(const Routine&) const = default;
};

struct OperandSize {
  Shape shape;
  double cells = 0;
};

struct RoutineCost {
  double flops = 0;
  double scratch_bytes = 0;  // besides its operands and its result
};
RoutineCost CostOf(const Routine& routine, std::span<const OperandSize> operands);

}  // namespace cuboid
