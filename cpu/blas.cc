#include "cpu/blas.h"

#include <cblas.h>

#include "cpu/packed_product.h"

namespace cuboid {
namespace {

CBLAS_ORDER OrderOf(const auto& a) { return a.by_rows ? CblasRowMajor : CblasColMajor; }
// How `a` looks in a call that goes in the order of `result`.
CBLAS_TRANSPOSE FlagOf(const auto& a, const auto& result) {
  return a.by_rows == result.by_rows ? CblasNoTrans : CblasTrans;
}

}  // namespace

template <typename T>
void MultiplyAdd(T alpha, Strided<const T> a, Strided<const T> b, T beta, Strided<T> c) {
  if (c.cols == 1 && a.cols > 0) {  // unlike gemm, gemv does not copy the matrix first
    ForType<T>(cblas_sgemv, cblas_dgemv)(OrderOf(a), CblasNoTrans, a.rows, a.cols, alpha, a.data,
                                         a.stride, b.data, b.row_step(), beta, c.data,
                                         c.row_step());
  } else if (c.rows == 1 && a.cols > 0) {
    MultiplyAdd(alpha, b.Transposed(), a.Transposed(), beta, c.Transposed());
  } else if (!TryPackedProduct(alpha, a, b, beta, c)) {
    ForType<T>(cblas_sgemm, cblas_dgemm)(OrderOf(c), FlagOf(a, c), FlagOf(b, c), c.rows, c.cols,
                                         a.cols, alpha, a.data, a.stride, b.data, b.stride, beta,
                                         c.data, c.stride);
  }
}

template <typename T>
void AddGram(T alpha, Strided<const T> a, T beta, Strided<T> c) {
  ForType<T>(cblas_ssyrk, cblas_dsyrk)(OrderOf(c), CblasLower, FlagOf(a, c), c.rows, a.cols, alpha,
                                       a.data, a.stride, beta, c.data, c.stride);
}

template <typename T>
void SolveTriangle(Triangle<T> t, Strided<T> b) {
  const CBLAS_DIAG diagonal = t.unit ? CblasUnit : CblasNonUnit;
  if (b.cols == 1) {
    ForType<T>(cblas_strsv, cblas_dtrsv)(OrderOf(t.cells), t.lower ? CblasLower : CblasUpper,
                                         CblasNoTrans, diagonal, b.rows, t.cells.data,
                                         t.cells.stride, b.data, b.row_step());
    return;
  }
  const CBLAS_TRANSPOSE flag = FlagOf(t.cells, b);
  ForType<T>(cblas_strsm, cblas_dtrsm)(
      OrderOf(b), CblasLeft, t.lower == (flag == CblasNoTrans) ? CblasLower : CblasUpper, flag,
      diagonal, b.rows, b.cols, 1, t.cells.data, t.cells.stride, b.data, b.stride);
}

template void MultiplyAdd(float, Strided<const float>, Strided<const float>, float, Strided<float>);
template void MultiplyAdd(double, Strided<const double>, Strided<const double>, double,
                          Strided<double>);
template void AddGram(float, Strided<const float>, float, Strided<float>);
template void AddGram(double, Strided<const double>, double, Strided<double>);
template void SolveTriangle(Triangle<float>, Strided<float>);
template void SolveTriangle(Triangle<double>, Strided<double>);

}  // namespace cuboid
