#include "cpu/quantiles.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "cpu/paint.h"
#include "cpu/row_pieces.h"
#include "cpu/selection_kernels.h"

namespace cuboid {
namespace {

// Reorders the stored `cells` of a lane of `length`.
template <typename T>
void WriteQuantiles(const Ordering& ordering, std::span<T> cells, int64_t length, double* out) {
  constexpr size_t kMostCellsSorted = 64;
  LaneCensus census{.stored = std::ssize(cells)};
  if (!ordering.stored_only) census.absent = length - census.stored;
  int64_t nans = 0;
  for (const T value : cells) {
    census.negative += value < 0 ? 1 : 0;
    nans += std::isnan(value) ? 1 : 0;
  }
  if (nans > 0) {
    std::fill_n(out, ordering.quantiles.size(), std::numeric_limits<double>::quiet_NaN());
    return;
  }
  const bool sorts = ordering.quantiles.size() > 2 || cells.size() <= kMostCellsSorted;
  int64_t settled = -1;  // a rank whose cell is in its place, with no smaller one after it
  const auto stored_value = [&](int64_t rank) {
    if (sorts) {
      if (settled < 0) hwy::VQSort(cells.data(), cells.size(), hwy::SortAscending());
    } else if (rank == settled + 1) {
      std::swap(cells[rank], *std::ranges::min_element(cells.subspan(rank)));
    } else if (rank != settled) {
      hwy::VQSelect(cells.data(), cells.size(), rank, hwy::SortAscending());
    }
    settled = rank;
    return cells[rank];
  };
  for (const double q : ordering.quantiles) *out++ = census.Quantile(q, stored_value);
}

template <typename T>
void QuantilesOfDense(const Ordering& ordering, const Submatrix& rows, DenseView<double> out,
                      MemoryPool& pool) {
  // As many rows at a time as stay in the cache, but a line of it if they are transposed.
  constexpr int64_t kCachedCells = 1 << 15;
  constexpr int64_t kFewestRows = 16;
  const int64_t length = rows.shape.cols;
  const int64_t height = std::min(std::max(kCachedCells / length, kFewestRows), out.rows);
  const Block copy = Block::Dense({height, length}, kElementTypeOf<T>, pool);
  for (int64_t first = 0; first < out.rows; first += height) {
    const Region window{{first, std::min(first + height, out.rows)}, {0, length}};
    const DenseView<T> cells = copy.mutable_dense<T>().Window(Region::Of(window.shape()));
    Paint(rows, window, cells);
    for (int64_t i = 0; i < cells.rows; ++i)
      WriteQuantiles(ordering, std::span(cells.Row(i), length), length, out.Row(first + i));
  }
}

template <typename T>
void QuantilesOfSparse(const Ordering& ordering, const Submatrix& rows, DenseView<double> out,
                       MemoryPool& pool) {
  std::pmr::vector<T> cells(&pool);
  int64_t open = 0;  // the row whose cells those are
  const auto close_until = [&](int64_t row) {
    for (; open < row; ++open, cells.clear())
      WriteQuantiles(ordering, std::span(cells), rows.shape.cols, out.Row(open));
  };
  ForEachRowPiece<T>(rows, [&](int64_t row, const RowPiece<T>& piece) {
    close_until(row);
    cells.insert(cells.end(), piece.values, piece.values + piece.columns.size());
  });
  close_until(out.rows);
}

// Few values have one of the prefixes, so vectors pick those out first.
template <typename T>
void CountLaterDigits(const KeyDigits& digits, std::span<const T> values, uint32_t* counts) {
  constexpr size_t kStrip = 1024;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::span<const uint64_t> prefixes = digits.prefixes;
  const KeyDigits form{digits.prefix_bits, {}};  // which no store to the counts can change
  // Rounding keeps the order, so the bounds still enclose every such value of type T.
  const auto bound = [](uint64_t key) {
    return static_cast<T>(ValueOfKey(std::clamp(key, OrderKey(-kInfinity), OrderKey(kInfinity))));
  };
  const T low = bound(prefixes.front());
  const T high = bound(prefixes.back() | ~form.PrefixOf(~uint64_t{0}));
  const auto within = RankingKernelsFor<T>().within;
  std::array<T, kStrip + kSelectionPadding> strip;
  for (size_t at = 0; at < values.size(); at += kStrip) {
    for (const T value : within(values.subspan(at, std::min(kStrip, values.size() - at)), low, high,
                                strip.data())) {
      const uint64_t key = OrderKey(value);
      const auto prefix = std::ranges::lower_bound(prefixes, form.PrefixOf(key));
      if (prefix != prefixes.end() && *prefix == form.PrefixOf(key))
        ++counts[(prefix - prefixes.begin()) * KeyDigits::kDigits + form.DigitOf(key)];
    }
  }
}

}  // namespace

Block QuantilesOfRows(const Ordering& ordering, const Submatrix& rows, Kind kind, ElementType type,
                      MemoryPool& pool) {
  Block result =
      Block::Dense({rows.shape.rows, std::ssize(ordering.quantiles)}, ElementType::kFloat64, pool);
  WithElement(type, [&]<typename T>() {
    (kind == Kind::kDense
         ? QuantilesOfDense<T>
         : QuantilesOfSparse<T>)(ordering, rows, result.mutable_dense<double>(), pool);
  });
  return result;
}

Block CountDigits(const KeyDigits& digits, const Block& block, MemoryPool& pool) {
  std::pmr::vector<uint32_t> counts(digits.prefixes.size() * KeyDigits::kDigits, &pool);
  WithElement(block.type(), [&]<typename T>() {
    const std::span<const T> values = block.mutable_values<const T>();
    if (digits.prefix_bits > 0) return CountLaterDigits(digits, values, counts.data());
    const KeyDigits first;
    for (const T value : values) ++counts[first.DigitOf(OrderKey(value))];
  });
  Block result = Block::Dense(digits.shape(), ElementType::kFloat64, pool);
  std::ranges::copy(counts, result.mutable_dense<double>().data);
  return result;
}

}  // namespace cuboid
