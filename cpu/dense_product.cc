#include "cpu/dense_product.h"

#include <cblas.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include "cpu/assemble.h"
#include "cpu/blas_threads.h"

namespace cuboid {
namespace {

template <typename T>
struct Blas;
template <>
struct Blas<float> {
  static constexpr auto kGemm = cblas_sgemm;
  static constexpr auto kGemv = cblas_sgemv;
  static constexpr auto kSyrk = cblas_ssyrk;
};
template <>
struct Blas<double> {
  static constexpr auto kGemm = cblas_dgemm;
  static constexpr auto kGemv = cblas_dgemv;
  static constexpr auto kSyrk = cblas_dsyrk;
};

// A window of a block as BLAS takes it. No side of a block overflows an `int`.
template <typename T>
struct Operand {
  Operand(const Block& block, const Overlay& overlay)
      : data(block.dense<T>().Window(overlay.window).data),
        rows(static_cast<int>(overlay.window.rows.size())),
        cols(static_cast<int>(overlay.window.cols.size())),
        stride(static_cast<int>(block.shape().cols)),
        transposed(overlay.transposed) {}

  CBLAS_TRANSPOSE flag() const { return transposed ? CblasTrans : CblasNoTrans; }
  Operand Transposed() const {
    Operand flipped = *this;
    flipped.transposed = !transposed;
    return flipped;
  }
  bool operator==(const Operand&) const = default;

  const T* data;
  int rows;  // as stored
  int cols;
  int stride;
  bool transposed;
};

// What two patches that meet add to the product.
template <typename T>
struct Term {
  Region target;
  Range inner;
  Operand<T> left;
  Operand<T> right;
};

// Sorted by target and then along the inner axis, whatever the order of the patches.
template <typename T>
std::vector<Term<T>> TermsOf(const Mosaic& left, const Mosaic& right) {
  std::vector<Term<T>> terms;
  for (const Patch& a : left.patches) {
    const Region from_left = a.overlay.target();
    for (const Patch& b : right.patches) {
      const Region from_right = b.overlay.target();
      const Range inner = from_left.cols.Intersect(from_right.rows);
      if (inner.empty()) continue;
      terms.push_back({{from_left.rows, from_right.cols},
                       inner,
                       {a.block, a.overlay.Within({from_left.rows, inner})},
                       {b.block, b.overlay.Within({inner, from_right.cols})}});
    }
  }
  std::ranges::sort(terms, {},
                    [](const Term<T>& term) { return std::tie(term.target, term.inner); });
  return terms;
}

bool Partitions(const std::set<Range>& ranges, int64_t length) {
  int64_t end = 0;
  for (const Range& range : ranges) {
    if (range.begin != end) return false;
    end = range.end;
  }
  return end == length;
}

// Whether the targets form a full grid, so that the first term of each can overwrite it.
template <typename T>
bool TargetsCover(const std::vector<Term<T>>& terms, Shape shape) {
  std::set<Region> targets;
  std::set<Range> rows;
  std::set<Range> cols;
  for (const Term<T>& term : terms) {
    targets.insert(term.target);
    rows.insert(term.target.rows);
    cols.insert(term.target.cols);
  }
  return Partitions(rows, shape.rows) && Partitions(cols, shape.cols) &&
         targets.size() == rows.size() * cols.size();
}

// out = matrix @ vector + beta * out. Unlike gemm, gemv does not copy the matrix first.
template <typename T>
void AddMatrixTimesVector(const Operand<T>& matrix, const Operand<T>& vector, T beta, T* out,
                          int out_step) {
  Blas<T>::kGemv(CblasRowMajor, matrix.flag(), matrix.rows, matrix.cols, 1, matrix.data,
                 matrix.stride, vector.data, vector.transposed ? 1 : vector.stride, beta, out,
                 out_step);
}

// out = term + beta * out.
template <typename T>
void AddTerm(const Term<T>& term, T beta, DenseView<T> out) {
  const auto& [target, inner, a, b] = term;
  const auto stride = static_cast<int>(out.stride);
  if (out.cols == 1) {
    AddMatrixTimesVector(a, b, beta, out.data, stride);
  } else if (out.rows == 1) {
    AddMatrixTimesVector(b.Transposed(), a.Transposed(), beta, out.data, 1);
  } else {
    Blas<T>::kGemm(CblasRowMajor, a.flag(), b.flag(), static_cast<int>(out.rows),
                   static_cast<int>(out.cols), static_cast<int>(inner.size()), 1, a.data, a.stride,
                   b.data, b.stride, beta, out.data, stride);
  }
}

// Whether the product is A @ A.T, whose lower triangle need not be computed.
template <typename T>
bool IsGram(const std::vector<Term<T>>& terms, Shape shape) {
  return shape.rows > 1 && !terms.empty() && std::ranges::all_of(terms, [&](const Term<T>& term) {
           return term.target == Region::Of(shape) && term.left == term.right.Transposed();
         });
}

template <typename T>
void MultiplyGram(const std::vector<Term<T>>& terms, DenseView<T> out) {
  const auto side = static_cast<int>(out.rows);
  for (const Term<T>& term : terms) {
    Blas<T>::kSyrk(CblasRowMajor, CblasUpper, term.left.flag(), side,
                   static_cast<int>(term.inner.size()), 1, term.left.data, term.left.stride,
                   &term == &terms.front() ? 0 : 1, out.data, side);
  }
  constexpr int64_t kBand = 8;  // columns written at a time: a cache line's worth
  for (int64_t left = 0; left < side; left += kBand) {
    for (int64_t i = left + 1; i < side; ++i) {
      for (int64_t j = left; j < std::min(i, left + kBand); ++j) out.Row(i)[j] = out.Row(j)[i];
    }
  }
}

template <typename T>
Block MultiplyTerms(const std::vector<Term<T>>& terms, Shape shape, MemoryPool& pool) {
  const bool covered = TargetsCover(terms, shape);
  Block product = covered ? Block::Dense(shape, kElementTypeOf<T>, pool)
                          : Block::Zeros(shape, kElementTypeOf<T>, pool);
  const DenseView<T> out = product.mutable_dense<T>();
  if (IsGram(terms, shape)) {
    MultiplyGram(terms, out);
    return product;
  }
  for (size_t n = 0; n < terms.size(); ++n) {
    const bool first = n == 0 || terms[n].target != terms[n - 1].target;
    AddTerm<T>(terms[n], covered && first ? 0 : 1, out.Window(terms[n].target));
  }
  return product;
}

template <typename T>
void AddTerms(const std::vector<Term<T>>& terms, const Block& sum, MemoryPool& pool) {
  if (IsGram(terms, sum.shape())) {
    Accumulate(sum, MultiplyTerms(terms, sum.shape(), pool), pool);
    return;
  }
  for (const Term<T>& term : terms) AddTerm<T>(term, 1, sum.mutable_dense<T>().Window(term.target));
}

}  // namespace

Block MultiplyDense(const Mosaic& left, const Mosaic& right, ElementType type, MemoryPool& pool) {
  UseOneBlasThread();
  return WithElement(type, [&]<typename T>() {
    return MultiplyTerms(TermsOf<T>(left, right), {left.shape.rows, right.shape.cols}, pool);
  });
}

void AddDenseProduct(const Mosaic& left, const Mosaic& right, const Block& sum, MemoryPool& pool) {
  UseOneBlasThread();
  WithElement(sum.type(), [&]<typename T>() { AddTerms(TermsOf<T>(left, right), sum, pool); });
}

}  // namespace cuboid
