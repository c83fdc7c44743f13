#pragma once

// Eigenvectors and singular vectors, on a team, in float or double. LAPACK reduces the matrix to
// two or three diagonals, and solves that by divide and conquer. Both overwrite `a`, which is
// finite, goes by columns, and has no cell larger in size than `largest`.

#include "cpu/strided.h"
#include "cpu/team.h"

namespace cuboid {

// Of the lower triangle. The values ascend, and the vectors are columns, which go by columns.
template <typename T>
void FindEigenvectors(Strided<T> a, T largest, T* values, Strided<T> vectors, Team& team);

// Of a matrix that is not wide. The values descend, and `u` and `vt` go by rows.
template <typename T>
void FindSingularVectors(Strided<T> a, T largest, T* values, Strided<T> u, Strided<T> vt,
                         Team& team);

}  // namespace cuboid
