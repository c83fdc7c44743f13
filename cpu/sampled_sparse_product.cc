#include "cpu/sampled_sparse_product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "cpu/assemble.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// The cells of one row of a slab: a range of the inner axis in which no slice begins or ends.
template <typename T>
struct SlabRow {
  uint32_t Col(size_t n) const { return columns[n] - first_col; }
  size_t size() const { return columns.size(); }

  std::span<const uint32_t> columns;  // in its block
  const T* values = nullptr;
  uint32_t first_col = 0;  // of the slab, in that block
};

template <typename T>
class RowFinder {
 public:
  // No slice is transposed. They must outlive it.
  explicit RowFinder(const Submatrix& slab)
      : shift_(std::bit_width(static_cast<uint64_t>(slab.shape.rows) / (4 * slab.slices.size()))) {
    for (const auto& [block, mapping] : slab.slices)
      bands_.push_back({mapping.target().rows, {block, mapping.window}});
    std::ranges::sort(bands_, {}, &Stripe::rows);
    for (int64_t row = 0; row < slab.shape.rows; row += int64_t{1} << shift_) {
      const auto ends_before = [row](const Stripe& band) { return band.rows.end <= row; };
      first_bands_.push_back(std::ranges::partition_point(bands_, ends_before) - bands_.begin());
    }
  }

  SlabRow<T> operator[](int64_t row) const {
    auto band = bands_.begin() + first_bands_[row >> shift_];
    while (band != bands_.end() && band->rows.end <= row) ++band;
    if (band == bands_.end() || row < band->rows.begin) return {};
    const SparseView<T>& view = band->cells.view();
    const Region& window = band->cells.window();
    const int64_t in_block = row - band->rows.begin + window.rows.begin;
    const Range listed = view.Listed({in_block, in_block + 1});
    if (listed.empty()) return {};
    const Range cells = band->cells.Cells(listed.begin);
    return {{view.columns + cells.begin, view.columns + cells.end},
            view.values + cells.begin,
            static_cast<uint32_t>(window.cols.begin)};
  }

 private:
  struct Stripe {
    Range rows;
    SparseWindow<T> cells;
  };

  int shift_;  // from a row to its place in `first_bands_`
  std::vector<Stripe> bands_;
  std::vector<int64_t> first_bands_;
};

// The rows that a pattern's cells select. They lie at random, so a batch of them is looked up at
// once, and waits for memory together.
template <typename T>
class SelectedRows {
 public:
  SelectedRows(const Submatrix& slab, std::span<const uint32_t> selectors)
      : rows_(slab), selectors_(selectors) {}

  // The cells come in ascending order.
  const SlabRow<T>& Of(int64_t cell) {
    if (cell >= batched_.end)
      Load({cell, std::min<int64_t>(cell + kBatch, std::ssize(selectors_))});
    return batch_[cell - batched_.begin];
  }

 private:
  static constexpr int64_t kBatch = 32;

  void Load(Range cells) {
    batched_ = cells;
    for (int64_t n = 0; n < cells.size(); ++n) {
      batch_[n] = rows_[selectors_[cells.begin + n]];
      if (batch_[n].columns.empty()) continue;
      __builtin_prefetch(&batch_[n].columns.front());
      __builtin_prefetch(&batch_[n].columns.back());
    }
  }

  RowFinder<T> rows_;
  std::span<const uint32_t> selectors_;
  std::array<SlabRow<T>, kBatch> batch_;
  Range batched_;
};

template <typename T>
double DotBySearching(const SlabRow<T>& shorter, const SlabRow<T>& longer) {
  double sum = 0;
  auto at = longer.columns.begin();
  for (size_t n = 0; n < shorter.size(); ++n) {
    const uint32_t wanted = shorter.Col(n) + longer.first_col;
    at = std::lower_bound(at, longer.columns.end(), wanted);
    if (at == longer.columns.end()) break;
    if (*at == wanted) sum += shorter.values[n] * longer.values[at - longer.columns.begin()];
  }
  return sum;
}

// One row that many others are multiplied by. It has a bit for each column, if the work pays for
// that and memory allows.
template <typename T>
class MarkedRow {
 public:
  // `dots` is how many there will be, of all rows together.
  MarkedRow(int64_t cols, int64_t dots, MemoryPool& pool) : words_(&pool) {
    if (cols / kColsPerDot <= dots && cols <= pool.limit_bytes() / kBudgetBytesPerCol)
      words_.resize(CeilDiv(cols, kWordBits));
  }

  void Set(const SlabRow<T>& row) {
    const SlabRow<T> before = std::exchange(row_, row);
    if (words_.empty()) return;
    for (size_t n = 0; n < before.size(); ++n) words_[before.Col(n) / kWordBits].bits = 0;
    for (size_t n = row.size(); n-- > 0;) {
      Word& word = words_[row.Col(n) / kWordBits];
      word = {word.bits | BitOf(row.Col(n)), static_cast<uint32_t>(n)};
    }
  }

  // Its terms are added in the order of their columns.
  double Dot(const SlabRow<T>& other) {
    if (words_.empty() || other.size() > kTestsPerSearch * row_.size())
      return other.size() < row_.size() ? DotBySearching(other, row_) : DotBySearching(row_, other);
    double sum = 0;
    for (size_t first = 0; first < other.size(); first += hits_.size()) {
      for (const uint32_t n : HitsFrom(first, other)) {
        const auto [bits, first_cell] = words_[other.Col(n) / kWordBits];
        const int before = std::popcount(bits & (BitOf(other.Col(n)) - 1));
        sum += row_.values[first_cell + before] * other.values[n];
      }
    }
    return sum;
  }

 private:
  static constexpr uint32_t kWordBits = 32;
  // Clearing the bits of this many columns costs about as much as one dot product.
  static constexpr int64_t kColsPerDot = 2048;
  // Every thread has one, and plans leave only their margin for it.
  static constexpr int64_t kBudgetBytesPerCol = 16;
  static constexpr size_t kTestsPerSearch = 48;

  struct Word {
    uint32_t bits = 0;
    uint32_t first_cell = 0;  // of the row, among these columns
  };

  static uint32_t BitOf(uint32_t col) { return uint32_t{1} << (col % kWordBits); }

  // Which of the other's next cells are in marked columns. No branch could predict that.
  std::span<const uint32_t> HitsFrom(size_t first, const SlabRow<T> other) {
    const size_t end = std::min(first + hits_.size(), other.size());
    size_t count = 0;
    for (size_t n = first; n < end; ++n) {
      const uint32_t col = other.Col(n);
      hits_[count] = static_cast<uint32_t>(n);
      count += (words_[col / kWordBits].bits >> (col % kWordBits)) & 1;
    }
    return std::span(hits_).first(count);
  }

  SlabRow<T> row_;
  std::pmr::vector<Word> words_;
  std::array<uint32_t, 256> hits_{};
};

template <typename T>
void SampleSlab(const Submatrix& left, const Submatrix& right, const SparseView<T>& pattern,
                std::span<double> sums, MemoryPool& pool) {
  const RowFinder<T> left_rows(left);
  SelectedRows<T> right_rows(right, {pattern.columns, sums.size()});
  MarkedRow<T> marked(left.shape.cols, std::ssize(sums), pool);
  for (int64_t n = 0; n < pattern.listed_rows; ++n) {
    if (pattern.offsets[n] == pattern.offsets[n + 1]) continue;
    const SlabRow<T> row = left_rows[pattern.RowId(n)];
    if (row.columns.empty()) continue;
    marked.Set(row);
    for (uint32_t c = pattern.offsets[n]; c < pattern.offsets[n + 1]; ++c)
      sums[c] += marked.Dot(right_rows.Of(c));
  }
}

Submatrix WithRowsAtHand(Submatrix side, MemoryPool& pool) {
  for (BlockSlice& slice : side.slices) {
    if (!slice.mapping.transposed) continue;
    const Region target = slice.mapping.target();
    const Submatrix alone{target.shape(), {{slice.block, slice.mapping.Within(target)}}};
    slice = BlockSlice::At(Assemble(alone, Kind::kSparse, slice.block.type(), pool), target);
  }
  return side;
}

}  // namespace

template <typename T>
void SampleSparseProduct(const Submatrix& left, const Submatrix& right, const Block& cells,
                         MemoryPool& pool) {
  const std::array sides{WithRowsAtHand(left, pool), WithRowsAtHand(right, pool)};
  std::set<int64_t> cuts;
  for (const Submatrix& side : sides) {
    for (const BlockSlice& slice : side.slices)
      cuts.insert({slice.mapping.target().cols.begin, slice.mapping.target().cols.end});
  }
  std::pmr::vector<double> sums(cells.cells(), &pool);
  for (int64_t begin = 0; const int64_t end : cuts) {
    const Range inner{std::exchange(begin, end), end};
    const Submatrix a = sides[0].Window({{0, left.shape.rows}, inner});
    const Submatrix b = sides[1].Window({{0, right.shape.rows}, inner});
    if (!a.slices.empty() && !b.slices.empty()) SampleSlab(a, b, cells.sparse<T>(), sums, pool);
  }
  std::ranges::transform(sums, cells.mutable_values<T>().begin(),
                         [](double sum) { return static_cast<T>(sum); });
}

template void SampleSparseProduct<float>(const Submatrix&, const Submatrix&, const Block&,
                                         MemoryPool&);
template void SampleSparseProduct<double>(const Submatrix&, const Submatrix&, const Block&,
                                          MemoryPool&);

}  // namespace cuboid
