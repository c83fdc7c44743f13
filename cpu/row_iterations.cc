#include "cpu/row_iterations.h"

#include <algorithm>
#include <vector>

#include "cpu/assemble.h"
#include "cpu/paint.h"
#include "cpu/row_kernels.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// The rows of a dense matrix, read in place wherever a block holds whole ones.
template <typename T>
class FactorRows {
 public:
  FactorRows(const Submatrix& factor, MemoryPool& pool) {
    std::vector<int64_t> cuts{0, factor.shape.rows};
    for (const BlockSlice& slice : factor.slices) cuts.push_back(slice.mapping.row);
    std::ranges::sort(cuts);
    for (size_t n = 1; n < cuts.size(); ++n) {
      const Range rows{cuts[n - 1], cuts[n]};
      if (rows.empty()) continue;
      const Submatrix band = factor.Window({rows, {0, factor.shape.cols}});
      const Block block = Assemble(band, Kind::kDense, kElementTypeOf<T>, pool);
      bands_.push_back({rows, block, block.dense<T>()});
    }
  }

  // `rows` ascend.
  void Find(std::span<const uint32_t> rows, const T** found) const {
    auto band = bands_.begin();
    for (const int64_t row : rows) {
      while (row >= band->rows.end) ++band;
      *found++ = band->cells.Row(row - band->rows.begin);
    }
  }

 private:
  struct Band {
    Range rows;
    Block block;
    DenseView<const T> cells;
  };

  std::vector<Band> bands_;
};

template <typename T>
class RowIterator {
 public:
  RowIterator(const Routine& routine, std::span<const Submatrix> operands, MemoryPool& pool)
      : routine_(routine),
        b_(operands[0]),
        start_(operands[1]),
        c_(Assemble(operands[2], Kind::kSparse, routine.type, pool)),
        f_(operands[3], pool),
        unknowns_(b_.shape.cols),
        length_(PaddedLength(unknowns_)),
        g_(unknowns_ * length_, &pool),
        g_diagonal_(length_, &pool),
        zeros_(length_, &pool),
        pool_(pool) {
    Paint(operands[4], Region::Of({unknowns_, length_}), Padded(g_, unknowns_));
    for (int64_t n = 0; n < unknowns_; ++n) g_diagonal_[n] = g_[n * length_ + n];
    if (std::ranges::count(g_, 0) - std::ranges::count(g_diagonal_, 0) == std::ssize(g_) - length_)
      g_.clear();
  }

  void Improve(Range rows, DenseView<T> out) const {
    const Region padded{rows, {0, length_}};
    std::pmr::vector<T> b(rows.size() * length_, &pool_);
    std::pmr::vector<T> x(b.size(), &pool_);
    Paint(b_, padded, Padded(b, rows.size()));
    Paint(start_, padded, Padded(x, rows.size()));

    int64_t longest = 0;
    for (int64_t row = rows.begin; row < rows.end; ++row)
      longest = std::max(longest, PaddedLength(CellsOfRow(weights_, row).size()));
    const bool sweeps = routine_.method == Routine::Method::kSweepRows;
    std::pmr::vector<const T*> factors(longest, &pool_);
    std::pmr::vector<T> weights(longest, &pool_);
    std::pmr::vector<T> scratch(
        sweeps ? (unknowns_ + 1) * longest + length_ : RowKernels<T>::kScratchVectors * length_,
        &pool_);
    const auto improve = sweeps ? kernels_.sweep : kernels_.refine;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t at = (row - rows.begin) * length_;
      improve(SystemOf(row, factors, weights), routine_.steps, &b[at], &x[at], scratch.data());
      std::copy_n(&x[at], unknowns_, out.Row(row));
    }
  }

 private:
  DenseView<T> Padded(std::span<T> cells, int64_t rows) const {
    return {cells.data(), rows, length_, length_};
  }

  RowSystem<T> SystemOf(int64_t row, std::span<const T*> factors, std::span<T> weights) const {
    const Range cells = CellsOfRow(weights_, row);
    const int64_t count = PaddedLength(cells.size());
    f_.Find({weights_.columns + cells.begin, weights_.columns + cells.end}, factors.data());
    std::copy_n(weights_.values + cells.begin, cells.size(), weights.begin());
    std::fill(factors.begin() + cells.size(), factors.begin() + count, zeros_.data());
    std::fill(weights.begin() + cells.size(), weights.begin() + count, 0);
    return {unknowns_, g_diagonal_.data(), g_.empty() ? nullptr : g_.data(), factors.first(count),
            weights.data()};
  }

  const Routine& routine_;
  const Submatrix& b_;
  const Submatrix& start_;
  Block c_;
  SparseView<T> weights_ = c_.sparse<T>();
  FactorRows<T> f_;
  int64_t unknowns_;
  int64_t length_;         // with padding
  std::pmr::vector<T> g_;  // empty if it is diagonal
  std::pmr::vector<T> g_diagonal_, zeros_;
  RowKernels<T> kernels_ = RowKernelsFor<T>();
  MemoryPool& pool_;
};

}  // namespace

// Rows differ widely in length, so idle threads help with a band.
Block IterateRows(const Routine& routine, std::span<const Submatrix> operands, Team& team) {
  constexpr int64_t kRowsAtOnce = 64;
  const Shape shape = operands[0].shape;
  Block result = Block::Dense(shape, routine.type, team.pool());
  WithElement(routine.type, [&]<typename T>() {
    const RowIterator<T> iterator(routine, operands, team.pool());
    const DenseView<T> out = result.mutable_dense<T>();
    team.ForEachRange(shape.rows, kRowsAtOnce, [&](Range rows) { iterator.Improve(rows, out); });
  });
  return result;
}

Block SweepBand(const Routine& routine, std::span<const Submatrix> operands, Team& team) {
  MemoryPool& pool = team.pool();
  const Shape shape = operands[0].shape;
  const Submatrix b_by_columns = operands[0].Transposed();
  const Submatrix start_by_columns = operands[1].Transposed();
  const Block g = Assemble(operands[2], Kind::kDense, routine.type, pool);
  Block result = Block::Dense(shape, routine.type, pool);
  WithElement(routine.type, [&]<typename T>() {
    constexpr int64_t kStripRows = RowKernels<T>::kStripRows;
    const RowKernels<T> kernels = RowKernelsFor<T>();
    Block b = Block::Dense({shape.cols, kStripRows}, routine.type, pool);
    Block x = Block::Dense(b.shape(), routine.type, pool);
    const DenseView<T> b_strip = b.mutable_dense<T>();
    const DenseView<T> x_strip = x.mutable_dense<T>();
    const Submatrix x_by_rows = Submatrix::Of(x).Transposed();
    const Range all{0, shape.cols};
    for (int64_t first = 0; first < shape.rows; first += kStripRows) {
      team.CheckCancelled();
      const Region strip{all, {first, first + kStripRows}};
      Paint(b_by_columns, strip, b_strip);
      Paint(start_by_columns, strip, x_strip);
      kernels.sweep_strip(g.dense<T>(), routine.steps, b_strip.data, x_strip.data);
      const Range rows{first, std::min(first + kStripRows, shape.rows)};
      Paint(x_by_rows, {{0, rows.size()}, all}, result.mutable_dense<T>().Window({rows, all}));
    }
  });
  return result;
}

}  // namespace cuboid
