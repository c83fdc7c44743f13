#include "cpu/lapack.h"

#include <dlfcn.h>

#include <utility>

#include "cpu/team_blas.h"

namespace cuboid {
namespace {

thread_local Team* team_of_lapack = nullptr;

// Fortran passes everything by address. The lengths of strings come last, and BLAS reads none.
using Letter = const char*;
using Integer = const int*;

bool Says(Letter letter, char upper) { return (*letter & ~('a' - 'A')) == upper; }

// The rows×cols matrix that is stored at `data`, as it is or transposed.
template <typename T>
Strided<T> FortranMatrix(T* data, int rows, int cols, Integer stride, bool transposed = false) {
  return {data, rows, cols, *stride, transposed};
}

// Each of these does the call on the team and says so, or leaves it to OpenBLAS.

template <typename T>
bool GemmOnTeam(Letter a_flag, Letter b_flag, Integer m, Integer n, Integer k, const T* alpha, T* a,
                Integer a_stride, T* b, Integer b_stride, const T* beta, T* c, Integer c_stride) {
  MultiplyAdd(*alpha, FortranMatrix(a, *m, *k, a_stride, !Says(a_flag, 'N')),
              FortranMatrix(b, *k, *n, b_stride, !Says(b_flag, 'N')), *beta,
              FortranMatrix(c, *m, *n, c_stride), *team_of_lapack);
  return true;
}

template <typename T>
bool GemvOnTeam(Letter flag, Integer m, Integer n, const T* alpha, T* a, Integer stride, T* x,
                Integer x_step, const T* beta, T* y, Integer y_step) {
  if (*m == 0 || *n == 0 || *x_step < 0 || *y_step < 0) return false;
  const Strided<T> stored = FortranMatrix(a, *m, *n, stride);
  const Strided<T> matrix = Says(flag, 'N') ? stored : stored.Transposed();
  MultiplyAdd(*alpha, matrix, Strided<T>::Column(x, matrix.cols, *x_step), *beta,
              Strided<T>::Column(y, matrix.rows, *y_step), *team_of_lapack);
  return true;
}

template <typename T>
bool SymvOnTeam(Letter triangle, Integer n, const T* alpha, T* a, Integer stride, const T* x,
                Integer x_step, const T* beta, T* y, Integer y_step) {
  if (!Says(triangle, 'L') || *alpha != 1 || *beta != 0 || *x_step != 1 || *y_step != 1)
    return false;
  MultiplySymmetric(FortranMatrix(a, *n, *n, stride), x, y, *team_of_lapack);
  return true;
}

template <typename T>
bool Syr2kOnTeam(Letter triangle, Letter flag, Integer n, Integer k, const T* alpha, T* a,
                 Integer a_stride, T* b, Integer b_stride, const T* beta, T* c, Integer c_stride) {
  if (!Says(triangle, 'L') || !Says(flag, 'N') || *beta != 1) return false;
  AddSymmetricPair(*alpha, FortranMatrix(a, *n, *k, a_stride), FortranMatrix(b, *n, *k, b_stride),
                   FortranMatrix(c, *n, *n, c_stride), *team_of_lapack);
  return true;
}

// The library's function of this name, after a check for cancellation.
template <typename Function>
Function* Checked(Function* /*own*/, void* of_library) {
  if (team_of_lapack != nullptr) team_of_lapack->CheckCancelled();
  return reinterpret_cast<Function*>(of_library);
}

}  // namespace

LapackOnTeam::LapackOnTeam(Team& team) : outer_(std::exchange(team_of_lapack, &team)) {}
LapackOnTeam::~LapackOnTeam() { team_of_lapack = outer_; }

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming, misc-use-internal-linkage)
#define CUBOID_CHECKED(Result, name, parameters, arguments)  \
  extern "C" Result name parameters {                        \
    static void* const of_library = dlsym(RTLD_NEXT, #name); \
    return Checked(name, of_library) arguments;              \
  }

#define CUBOID_SHARED(on_team, name, parameters, arguments)     \
  extern "C" void name parameters {                             \
    static void* const of_library = dlsym(RTLD_NEXT, #name);    \
    if (team_of_lapack != nullptr && on_team arguments) return; \
    Checked(name, of_library) arguments;                        \
  }

// Those that are only checked run for each column between the products of divide and conquer.
#define CUBOID_FORTRAN_FUNCTIONS(p, T)                                                          \
  CUBOID_SHARED(GemmOnTeam, p##gemm_,                                                           \
                (Letter ta, Letter tb, Integer m, Integer n, Integer k, T * alpha, T * a,       \
                 Integer lda, T * b, Integer ldb, T * beta, T * c, Integer ldc),                \
                (ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc))                         \
  CUBOID_SHARED(GemvOnTeam, p##gemv_,                                                           \
                (Letter ta, Integer m, Integer n, T * alpha, T * a, Integer lda, T * x,         \
                 Integer incx, T * beta, T * y, Integer incy),                                  \
                (ta, m, n, alpha, a, lda, x, incx, beta, y, incy))                              \
  CUBOID_SHARED(SymvOnTeam, p##symv_,                                                           \
                (Letter uplo, Integer n, T * alpha, T * a, Integer lda, T * x, Integer incx,    \
                 T * beta, T * y, Integer incy),                                                \
                (uplo, n, alpha, a, lda, x, incx, beta, y, incy))                               \
  CUBOID_SHARED(Syr2kOnTeam, p##syr2k_,                                                         \
                (Letter uplo, Letter ta, Integer n, Integer k, T * alpha, T * a, Integer lda,   \
                 T * b, Integer ldb, T * beta, T * c, Integer ldc),                             \
                (uplo, ta, n, k, alpha, a, lda, b, ldb, beta, c, ldc))                          \
  CUBOID_CHECKED(void, p##copy_, (Integer n, T * x, Integer incx, T * y, Integer incy),         \
                 (n, x, incx, y, incy))                                                         \
  CUBOID_CHECKED(void, p##swap_, (Integer n, T * x, Integer incx, T * y, Integer incy),         \
                 (n, x, incx, y, incy))                                                         \
  CUBOID_CHECKED(T, p##nrm2_, (Integer n, T * x, Integer incx), (n, x, incx))                   \
  CUBOID_CHECKED(void, p##laed4_,                                                               \
                 (Integer n, Integer i, T * d, T * z, T * delta, T * rho, T * root, int* info), \
                 (n, i, d, z, delta, rho, root, info))                                          \
  CUBOID_CHECKED(                                                                               \
      void, p##lasd4_,                                                                          \
      (Integer n, Integer i, T * d, T * z, T * delta, T * rho, T * root, T * work, int* info),  \
      (n, i, d, z, delta, rho, root, work, info))

CUBOID_FORTRAN_FUNCTIONS(s, float)
CUBOID_FORTRAN_FUNCTIONS(d, double)
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming, misc-use-internal-linkage)

}  // namespace cuboid
