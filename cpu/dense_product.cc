#include "cpu/dense_product.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/blas.h"
#include "cpu/thin_product.h"
#include "cpu/transfer.h"

namespace cuboid {
namespace {

template <typename T>
Strided<const T> CellsOf(const Block& block, const WindowMap& mapping) {
  const auto window = Strided<const T>::Of(block.dense<T>().Window(mapping.window));
  return mapping.transposed ? window.Transposed() : window;
}

// What two slices that meet add to the product.
template <typename T>
struct Gemm {
  Region target;
  Range inner;
  Strided<const T> left;
  Strided<const T> right;

  // `range` counts from the start of `inner`.
  Gemm Part(Range range) const {
    return {target, range.Shifted(inner.begin), left.Cols(range), right.Rows(range)};
  }
};

// Sorted by target and then along the inner axis, whatever the order of the slices.
template <typename T>
std::vector<Gemm<T>> TermsOf(const Submatrix& left, const Submatrix& right) {
  std::vector<Gemm<T>> terms;
  for (const BlockSlice& a : left.slices) {
    const Region from_left = a.mapping.target();
    for (const BlockSlice& b : right.slices) {
      const Region from_right = b.mapping.target();
      const Range inner = from_left.cols.Intersect(from_right.rows);
      if (inner.empty()) continue;
      terms.push_back({{from_left.rows, from_right.cols},
                       inner,
                       CellsOf<T>(a.block, a.mapping.Within({from_left.rows, inner})),
                       CellsOf<T>(b.block, b.mapping.Within({inner, from_right.cols}))});
    }
  }
  std::ranges::sort(terms, {},
                    [](const Gemm<T>& term) { return std::tie(term.target, term.inner); });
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
bool TargetsCover(const std::vector<Gemm<T>>& terms, Shape shape) {
  std::set<Region> targets;
  std::set<Range> rows;
  std::set<Range> cols;
  for (const Gemm<T>& term : terms) {
    targets.insert(term.target);
    rows.insert(term.target.rows);
    cols.insert(term.target.cols);
  }
  return Partitions(rows, shape.rows) && Partitions(cols, shape.cols) &&
         targets.size() == rows.size() * cols.size();
}

// out = term + beta * out, where beta is 0 or 1.
template <typename T>
void AddTerm(const Gemm<T>& term, T beta, DenseView<T> out) {
  if (TryThinProduct(term.left, term.right, beta != 0, out)) return;
  MultiplyAdd<T>(1, term.left, term.right, beta, Strided<T>::Of(out));
}

// Whether the product is A @ A.T, whose lower triangle need not be computed.
template <typename T>
bool IsGram(const std::vector<Gemm<T>>& terms, Shape shape) {
  return shape.rows > 1 && !terms.empty() && std::ranges::all_of(terms, [&](const Gemm<T>& term) {
           return term.target == Region::Of(shape) && term.left == term.right.Transposed();
         });
}

// The same for a term of such a product, in the upper triangle only.
template <typename T>
void AddGramTerm(const Gemm<T>& term, T beta, DenseView<T> out) {
  if (TryThinGram(term.left, beta != 0, out)) return;
  AddGram<T>(1, term.left, beta, Strided<T>::Of(out).Transposed());
}

template <typename T>
void MirrorUpperTriangle(DenseView<T> out) {
  constexpr int64_t kBand = 8;  // columns written at a time: a cache line's worth
  for (int64_t left = 0; left < out.rows; left += kBand) {
    for (int64_t i = left + 1; i < out.rows; ++i) {
      for (int64_t j = left; j < std::min(i, left + kBand); ++j) out.Row(i)[j] = out.Row(j)[i];
    }
  }
}

// How far BLAS goes along the inner axis for each addition to a cell of the result. Its kernels for
// vectors and small matrices do not work in blocks.
int64_t InnerPerAddition(Shape result) {
  const bool blocked = std::min(result.rows, result.cols) > 1 && result.area() > 1024;
  return blocked ? 256 : 8;
}

// out = terms + beta * out, for terms that have one target. `add` does that for one of them.
template <typename T>
void AddToTarget(std::span<const Gemm<T>> terms, T beta, DenseView<T> out, const auto& add,
                 MemoryPool& pool) {
  constexpr ElementType kType = kElementTypeOf<T>;
  const Shape shape{out.rows, out.cols};
  const int64_t step = InnerPerAddition(shape);
  int64_t additions = 0;
  for (const Gemm<T>& term : terms) additions += CeilDiv(term.inner.size(), step);
  if (beta == 0 ? SumType(kType, additions) == kType : MayAddInPlace(kType, additions)) {
    for (const Gemm<T>& term : terms) add(term, std::exchange(beta, 1), out);
    return;
  }
  const Block run = Block::Zeros(shape, kType, pool);
  std::optional<Block> total;
  int64_t in_run = 0;
  for (const Gemm<T>& term : terms) {
    for (int64_t at = 0; at < term.inner.size();) {
      if (in_run == kRunLength) {
        total = total ? Accumulate(*total, run, pool) : Convert(run, ElementType::kFloat64, pool);
        in_run = 0;
      }
      const Range part{at, std::min(at + (kRunLength - in_run) * step, term.inner.size())};
      add(term.Part(part), T(in_run > 0 ? 1 : 0), run.mutable_dense<T>());
      in_run += CeilDiv(part.size(), step);
      at = part.end;
    }
  }
  const Block sum = total ? Convert(Accumulate(*total, run, pool), kType, pool) : run;
  Transfer(sum.dense<T>(), /*transposed=*/false, out,
           [beta](T& cell, T term) { cell = beta == 0 ? term : cell + term; });
}

// product = terms + beta * product.
template <typename T>
void AddTerms(std::span<const Gemm<T>> terms, T beta, const Block& product, MemoryPool& pool) {
  while (!terms.empty()) {
    const Region target = terms.front().target;
    const auto end = std::ranges::upper_bound(terms, target, {}, &Gemm<T>::target);
    AddToTarget<T>({terms.begin(), end}, beta, product.mutable_dense<T>().Window(target),
                   AddTerm<T>, pool);
    terms = {end, terms.end()};
  }
}

template <typename T>
Block MultiplyTerms(const std::vector<Gemm<T>>& terms, Shape shape, MemoryPool& pool) {
  const bool covered = TargetsCover(terms, shape);
  Block product = covered ? Block::Dense(shape, kElementTypeOf<T>, pool)
                          : Block::Zeros(shape, kElementTypeOf<T>, pool);
  if (IsGram(terms, shape)) {
    AddToTarget<T>(terms, 0, product.mutable_dense<T>(), AddGramTerm<T>, pool);
    MirrorUpperTriangle(product.mutable_dense<T>());
  } else {
    AddTerms<T>(terms, covered ? 0 : 1, product, pool);
  }
  return product;
}

}  // namespace

Block MultiplyDense(const Submatrix& left, const Submatrix& right, ElementType type,
                    MemoryPool& pool) {
  return WithElement(type, [&]<typename T>() {
    return MultiplyTerms(TermsOf<T>(left, right), {left.shape.rows, right.shape.cols}, pool);
  });
}

void AddDenseProduct(const Submatrix& left, const Submatrix& right, const Block& sum,
                     MemoryPool& pool) {
  WithElement(sum.type(), [&]<typename T>() {
    const std::vector<Gemm<T>> terms = TermsOf<T>(left, right);
    if (IsGram(terms, sum.shape())) {
      Accumulate(sum, MultiplyTerms(terms, sum.shape(), pool), pool);
    } else {
      AddTerms<T>(terms, 1, sum, pool);
    }
  });
}

}  // namespace cuboid
