#include "cpu/sparse_dense_product.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "cpu/panel_kernels.h"
#include "cpu/transfer.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// A window of a sparse block, and the rows of the dense side and of the product that it meets.
template <typename T>
struct Term {
  SparseWindow<T> window;
  Range inner;     // the stretch or piece of the dense side in which it lies
  int64_t in_row;  // counted from the start of that
  int64_t out_row;
};

// The patches of one orientation, cut at the ends of the `inner` ranges, which are sorted. The
// terms come in the order of those ranges.
template <typename T>
std::vector<Term<T>> TermsOf(const Mosaic& sparse, bool transposed, std::span<const Range> inner) {
  std::vector<Term<T>> terms;
  for (const auto& [block, overlay] : sparse.patches) {
    if (overlay.transposed != transposed) continue;
    const Range cols = overlay.target().cols;
    for (auto range = std::ranges::upper_bound(inner, cols.begin, {}, &Range::end);
         range != inner.end() && range->begin < cols.end; ++range) {
      const Overlay part = overlay.Within({{0, sparse.shape.rows}, *range});
      const SparseWindow<T> window(block, part.window);
      if (!window.row_cells().empty()) terms.push_back({window, *range, part.col, part.row});
    }
  }
  std::ranges::sort(terms, {}, [](const Term<T>& term) {
    return std::tuple(term.inner.begin, term.in_row, term.out_row);
  });
  return terms;
}

}  // namespace

template <typename T>
Block MultiplySparseDense(const Mosaic& sparse, Panels<T>& dense, bool transpose_product,
                          const std::optional<Block>& sum, MemoryPool& pool) {
  constexpr ElementType kType = kElementTypeOf<T>;
  const Shape shape{sparse.shape.rows, dense.shape().cols};
  const std::vector<Term<T>> gathered = TermsOf<T>(sparse, false, dense.stretches());
  const std::vector<Term<T>> scattered = TermsOf<T>(sparse, true, dense.pieces());
  if (!gathered.empty()) dense.PackAll(pool);
  int64_t piece_rows = 0;
  for (const Term<T>& term : scattered) piece_rows = std::max(piece_rows, term.inner.size());

  // One panel of the product at a time, so that only it and one of `dense` compete for the cache.
  const auto add_panel = [&](const auto& panel, DenseView<T> out) {
    const PanelKernels<T> kernels = PanelKernelsFor<T>(panel.width);
    for (const Term<T>& term : gathered) {
      kernels.gather(term.window, dense.PackedRow(panel, term.inner.begin + term.in_row),
                     out.Row(term.out_row), out.stride);
    }
    const Block piece = Block::Dense({piece_rows, panel.width}, kType, pool);
    const DenseView<T> in = piece.mutable_dense<T>();
    Range packed;
    for (const Term<T>& term : scattered) {
      if (std::exchange(packed, term.inner) != term.inner) dense.Pack(panel, packed, in.data);
      kernels.scatter(term.window, in.Row(term.in_row), out.Row(term.out_row));
    }
  };

  // Whether the kernels can work in the product itself.
  const auto in_place = [&](const auto& panel) {
    return !transpose_product && panel.width == panel.cols.size() &&
           (scattered.empty() || panel.width == shape.cols);
  };
  const bool adding = sum || in_place(dense.panels().front());
  const auto allocate = adding ? Block::Zeros : Block::Dense;
  Block product =
      sum ? *sum : allocate(transpose_product ? shape.Transposed() : shape, kType, pool);
  for (const auto& panel : dense.panels()) {
    const Region target{{0, shape.rows}, panel.cols};
    const DenseView<T> out =
        product.mutable_dense<T>().Window(transpose_product ? target.Transposed() : target);
    if (in_place(panel)) {
      add_panel(panel, out);
      continue;
    }
    const Block sums = Block::Zeros({shape.rows, panel.width}, kType, pool);
    add_panel(panel, sums.mutable_dense<T>());
    const DenseView<const T> in =
        sums.dense<T>().Window(Region::Of({shape.rows, panel.cols.size()}));
    if (adding) {
      Transfer(in, transpose_product, out, [](T& cell, T term) { cell += term; });
    } else {
      Transfer(in, transpose_product, out, [](T& cell, T term) { cell = term; });
    }
  }
  return product;
}

template Block MultiplySparseDense(const Mosaic&, Panels<float>&, bool, const std::optional<Block>&,
                                   MemoryPool&);
template Block MultiplySparseDense(const Mosaic&, Panels<double>&, bool,
                                   const std::optional<Block>&, MemoryPool&);

}  // namespace cuboid
