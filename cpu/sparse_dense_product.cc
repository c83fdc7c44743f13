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
struct WindowProduct {
  const Block* block;
  Region window;
  int64_t cells;   // in its rows
  Range listed;    // the block's rows that run through that
  Range inner;     // the stretch or piece of the dense side in which it lies
  int64_t in_row;  // counted from the start of that
  int64_t out_row;
};

// The slices of one orientation, cut at the ends of the `inner` ranges, which are sorted. The
// terms come in the order of those ranges.
template <typename T>
std::vector<WindowProduct> TermsOf(const Submatrix& sparse, bool transposed,
                                   std::span<const Range> inner) {
  std::vector<WindowProduct> terms;
  for (const auto& [block, mapping] : sparse.slices) {
    if (mapping.transposed != transposed) continue;
    const Range cols = mapping.target().cols;
    StripReader<T> reader(block, Reading::kRowsOnly);
    for (auto range = std::ranges::upper_bound(inner, cols.begin, {}, &Range::end);
         range != inner.end() && range->begin < cols.end; ++range) {
      const WindowMap part = mapping.Within({{0, sparse.shape.rows}, *range});
      const Range listed = reader.Listed(part.window.rows);
      const int64_t cells = reader.CellsOf(listed).size();
      if (cells > 0)
        terms.push_back({&block, part.window, cells, listed, *range, part.col, part.row});
    }
  }
  std::ranges::sort(terms, {}, [](const WindowProduct& term) {
    return std::tuple(term.inner.begin, term.in_row, term.out_row);
  });
  return terms;
}

// How often the kernels can add to one row of the product: once for each gathered window that lies
// across it, and once for each row of the scattered ones.
int64_t MostAdditions(std::span<const WindowProduct> gathered,
                      std::span<const WindowProduct> scattered) {
  const auto count = [](std::span<const WindowProduct> terms, const auto& additions) {
    std::map<int64_t, int64_t> by_start;
    for (const WindowProduct& term : terms) {
      int64_t& most = by_start[term.inner.begin + term.in_row];
      most = std::max(most, additions(term));
    }
    int64_t all = 0;
    for (const auto& [start, most] : by_start) all += most;
    return all;
  };
  return count(gathered, [](const WindowProduct&) { return int64_t{1}; }) +
         count(scattered, [](const WindowProduct& term) { return term.listed.size(); });
}

// Adds terms to one panel of the product, in stages if asked to.
template <typename T>
class PanelSums {
 public:
  PanelSums(DenseView<T> out, bool in_stages, MemoryPool& pool)
      : kernels_(PanelKernelsFor<T>(out.cols)), out_(out) {
    if (in_stages) totals_.emplace(out, pool);
  }

  void Gather(const WindowProduct& term, const T* in) {
    ReaderOf(term).ForEach(term.listed, [&](const Strip<T>& strip) {
      const SparseWindow<T> part(*term.block, term.window, strip);
      kernels_.gather(part, in, out_.Row(term.out_row), out_.stride);
      if (totals_)
        totals_->Added(part.listed(), [&](int64_t n) { return term.out_row + part.Row(n); });
    });
  }

  void Scatter(const WindowProduct& term, const T* in) {
    StripReader<T>& reader = ReaderOf(term);
    const auto scatter = [&](const Strip<T>& strip) {
      kernels_.scatter({*term.block, term.window, strip}, in, out_.Row(term.out_row));
    };
    if (!totals_) {
      reader.ForEach(term.listed, scatter);
      return;
    }
    const int64_t shift = term.out_row - term.window.cols.begin;
    for (int64_t first = term.listed.begin; first < term.listed.end; first += kRunLength) {
      const Strip<T> run = reader.Read(term.listed.Intersect({first, first + kRunLength}));
      scatter(run);
      totals_->Added(run.cells(), [&](int64_t cell) { return run.view.columns[cell] + shift; });
    }
  }

  void Finish() && {
    if (totals_) std::move(*totals_).Finish();
  }

 private:
  // A term often goes on where the last one ended.
  StripReader<T>& ReaderOf(const WindowProduct& term) {
    term.block->WidenIfReadOften(term.cells);
    if (std::exchange(block_, term.block) != term.block) reader_.emplace(*block_);
    return *reader_;
  }

  PanelKernels<T> kernels_;
  DenseView<T> out_;
  std::optional<RowTotals<T>> totals_;
  const Block* block_ = nullptr;
  std::optional<StripReader<T>> reader_;  // of that
};

}  // namespace

template <typename T>
Block MultiplySparseDense(const Submatrix& sparse, Panels<T>& dense, bool transpose_product,
                          const std::optional<Block>& sum, MemoryPool& pool) {
  constexpr ElementType kType = kElementTypeOf<T>;
  const Shape shape{sparse.shape.rows, dense.shape().cols};
  const std::vector<WindowProduct> gathered = TermsOf<T>(sparse, false, dense.stretches());
  const std::vector<WindowProduct> scattered = TermsOf<T>(sparse, true, dense.pieces());
  if (!gathered.empty()) dense.PackAll(pool);
  int64_t piece_rows = 0;
  for (const WindowProduct& term : scattered) piece_rows = std::max(piece_rows, term.inner.size());
  const int64_t additions = MostAdditions(gathered, scattered);

  // One panel of the product at a time, so that only it and one of `dense` compete for the cache.
  const auto add_panel = [&](const auto& panel, DenseView<T> out) {
    PanelSums<T> sums(out, /*in_stages=*/SumType(kType, additions) != kType, pool);
    for (const WindowProduct& term : gathered)
      sums.Gather(term, dense.PackedRow(panel, term.inner.begin + term.in_row));
    const Block piece = Block::Dense({piece_rows, panel.width}, kType, pool);
    const DenseView<T> in = piece.mutable_dense<T>();
    Range packed;
    for (const WindowProduct& term : scattered) {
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
