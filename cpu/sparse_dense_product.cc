#include "cpu/sparse_dense_product.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/data/summation.h"
#include "cpu/panel_kernels.h"
#include "cpu/row_totals.h"
#include "cpu/transfer.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// A window of a sparse block, and the rows of the dense side and of the product that it meets.
template <typename T>
struct WindowProduct {
  SparseWindow<T> window;
  Range inner;     // the stretch or piece of the dense side in which it lies
  int64_t in_row;  // counted from the start of that
  int64_t out_row;
};

// The slices of one orientation, cut at the ends of the `inner` ranges, which are sorted. The
// terms come in the order of those ranges.
template <typename T>
std::vector<WindowProduct<T>> TermsOf(const Submatrix& sparse, bool transposed,
                                      std::span<const Range> inner) {
  std::vector<WindowProduct<T>> terms;
  for (const auto& [block, mapping] : sparse.slices) {
    if (mapping.transposed != transposed) continue;
    const Range cols = mapping.target().cols;
    for (auto range = std::ranges::upper_bound(inner, cols.begin, {}, &Range::end);
         range != inner.end() && range->begin < cols.end; ++range) {
      const WindowMap part = mapping.Within({{0, sparse.shape.rows}, *range});
      const SparseWindow<T> window(block, part.window);
      if (!window.row_cells().empty()) terms.push_back({window, *range, part.col, part.row});
    }
  }
  std::ranges::sort(terms, {}, [](const WindowProduct<T>& term) {
    return std::tuple(term.inner.begin, term.in_row, term.out_row);
  });
  return terms;
}

// How often the kernels can add to one row of the product: once for each gathered window that lies
// across it, and once for each row of the scattered ones.
template <typename T>
int64_t MostAdditions(std::span<const WindowProduct<T>> gathered,
                      std::span<const WindowProduct<T>> scattered) {
  const auto count = [](std::span<const WindowProduct<T>> terms, const auto& additions) {
    std::map<int64_t, int64_t> by_start;
    for (const WindowProduct<T>& term : terms) {
      int64_t& most = by_start[term.inner.begin + term.in_row];
      most = std::max(most, additions(term));
    }
    int64_t all = 0;
    for (const auto& [start, most] : by_start) all += most;
    return all;
  };
  return count(gathered, [](const WindowProduct<T>&) { return int64_t{1}; }) +
         count(scattered, [](const WindowProduct<T>& term) { return term.window.listed().size(); });
}

// Adds terms to one panel of the product, in stages if asked to.
template <typename T>
class PanelSums {
 public:
  PanelSums(DenseView<T> out, bool in_stages, MemoryPool& pool)
      : kernels_(PanelKernelsFor<T>(out.cols)), out_(out) {
    if (in_stages) totals_.emplace(out, pool);
  }

  void Gather(const WindowProduct<T>& term, const T* in) {
    kernels_.gather(term.window, in, out_.Row(term.out_row), out_.stride);
    if (!totals_) return;
    totals_->Added(term.window.listed(),
                   [&](int64_t n) { return term.out_row + term.window.Row(n); });
  }

  void Scatter(const WindowProduct<T>& term, const T* in) {
    const SparseWindow<T>& window = term.window;
    const Range listed = window.listed();
    const int64_t step = totals_ ? kRunLength : listed.size();
    const int64_t shift = term.out_row - window.window().cols.begin;
    for (int64_t first = listed.begin; first < listed.end; first += step) {
      const SparseWindow<T> part = window.Only({first, first + step});
      kernels_.scatter(part, in, out_.Row(term.out_row));
      if (!totals_) continue;
      totals_->Added(part.row_cells(),
                     [&](int64_t cell) { return window.view().columns[cell] + shift; });
    }
  }

  void Finish() && {
    if (totals_) std::move(*totals_).Finish();
  }

 private:
  PanelKernels<T> kernels_;
  DenseView<T> out_;
  std::optional<RowTotals<T>> totals_;
};

}  // namespace

template <typename T>
Block MultiplySparseDense(const Submatrix& sparse, Panels<T>& dense, bool transpose_product,
                          const std::optional<Block>& sum, MemoryPool& pool) {
  constexpr ElementType kType = kElementTypeOf<T>;
  const Shape shape{sparse.shape.rows, dense.shape().cols};
  const std::vector<WindowProduct<T>> gathered = TermsOf<T>(sparse, false, dense.stretches());
  const std::vector<WindowProduct<T>> scattered = TermsOf<T>(sparse, true, dense.pieces());
  if (!gathered.empty()) dense.PackAll(pool);
  int64_t piece_rows = 0;
  for (const WindowProduct<T>& term : scattered)
    piece_rows = std::max(piece_rows, term.inner.size());
  const int64_t additions = MostAdditions<T>(gathered, scattered);

  // One panel of the product at a time, so that only it and one of `dense` compete for the cache.
  const auto add_panel = [&](const auto& panel, DenseView<T> out) {
    PanelSums<T> sums(out, /*in_stages=*/SumType(kType, additions) != kType, pool);
    for (const WindowProduct<T>& term : gathered)
      sums.Gather(term, dense.PackedRow(panel, term.inner.begin + term.in_row));
    const Block piece = Block::Dense({piece_rows, panel.width}, kType, pool);
    const DenseView<T> in = piece.mutable_dense<T>();
    Range packed;
    for (const WindowProduct<T>& term : scattered) {
      if (std::exchange(packed, term.inner) != term.inner) dense.Pack(panel, packed, in.data);
      sums.Scatter(term, in.Row(term.in_row));
    }
    std::move(sums).Finish();
  };

  // Whether the kernels can work in the product itself.
  const auto in_place = [&](const auto& panel) {
    return !transpose_product && panel.width == panel.cols.size() &&
           (scattered.empty() || panel.width == shape.cols) &&
           (!sum || MayAddInPlace(kType, additions));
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

template Block MultiplySparseDense(const Submatrix&, Panels<float>&, bool,
                                   const std::optional<Block>&, MemoryPool&);
template Block MultiplySparseDense(const Submatrix&, Panels<double>&, bool,
                                   const std::optional<Block>&, MemoryPool&);

}  // namespace cuboid
