#include "cpu/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <ranges>
#include <span>

#include "cpu/paint.h"

namespace cuboid {
namespace {

template <typename T>
Block CopyOfRows(const Submatrix& source, Range rows, MemoryPool& pool) {
  const Region window{rows, {0, source.shape.cols}};
  Block copy = Block::Dense(window.shape(), kElementTypeOf<T>, pool);
  Paint(source, window, copy.mutable_dense<T>());
  return copy;
}

template <typename T>
Block SortValues(const Submatrix& source, Range rows, MemoryPool& pool) {
  Block sorted = CopyOfRows<T>(source, rows, pool);
  const DenseView<T> cells = sorted.mutable_dense<T>();
  for (int64_t i = 0; i < cells.rows; ++i)
    hwy::VQSort(cells.Row(i), cells.cols, hwy::SortAscending());
  return sorted;
}

// A stable argsort at the speed of sorting integers: a key's last bits give way to its position.
// Where keys agree in all the others, those last bits are sorted in a second round.
class ArgSorter {
 public:
  ArgSorter(int64_t length, MemoryPool& pool)
      : bits_(std::bit_width(static_cast<uint64_t>(length - 1))),
        bytes_(pool.Allocate(length * sizeof(uint64_t))),
        entries_(reinterpret_cast<uint64_t*>(bytes_.data()), length) {}

  // Calls `visit(places)` for each group of equal values, from the smallest.
  template <typename T>
  void Sort(const T* values, const auto& visit) {
    for (size_t n = 0; n < entries_.size(); ++n) entries_[n] = (OrderKey(values[n]) & ~low()) | n;
    hwy::VQSort(entries_.data(), entries_.size(), hwy::SortAscending());
    ForEachGroup({0, std::ssize(entries_)}, [&](Range close) {
      if (close.size() == 1) return visit(close);
      const std::span<uint64_t> group = entries_.subspan(close.begin, close.size());
      for (uint64_t& entry : group)
        entry = (OrderKey(values[entry & low()]) & low()) << bits_ | (entry & low());
      if (!std::ranges::is_sorted(group))
        hwy::VQSort(group.data(), group.size(), hwy::SortAscending());
      ForEachGroup(close, visit);
    });
  }

  // Of the value that belongs in a place that has been visited.
  int64_t PositionAt(int64_t place) const { return static_cast<int64_t>(entries_[place] & low()); }

 private:
  uint64_t low() const { return (uint64_t{1} << bits_) - 1; }

  void ForEachGroup(Range places, const auto& visit) const {
    for (int64_t begin = places.begin, end = 0; begin < places.end; begin = end) {
      end = begin + 1;
      while (end < places.end && (entries_[end] ^ entries_[begin]) <= low()) ++end;
      visit(Range{begin, end});
    }
  }

  int bits_;
  Buffer bytes_;
  std::span<uint64_t> entries_;
};

template <typename T>
Block SortPositions(const Ordering& ordering, const Submatrix& source, Range rows,
                    MemoryPool& pool) {
  const Block copy = CopyOfRows<T>(source, rows, pool);
  const int64_t length = source.shape.cols;
  Block result =
      Block::Dense({rows.size(), ordering.WidthFor(length)}, ElementType::kFloat64, pool);
  ArgSorter sorter(length, pool);
  for (int64_t i = 0; i < rows.size(); ++i) {
    const T* const values = copy.dense<T>().Row(i);
    double* const out = result.mutable_dense<double>().Row(i);
    if (ordering.method == Ordering::Method::kRanks) {
      sorter.Sort(values, [&](Range tied) {
        const bool is_nan = tied.end == length && std::isnan(values[sorter.PositionAt(tied.begin)]);
        const double rank =
            is_nan ? std::numeric_limits<double>::quiet_NaN() : Real(tied.begin + tied.end + 1) / 2;
        for (int64_t at = tied.begin; at < tied.end; ++at) out[sorter.PositionAt(at)] = rank;
      });
      continue;
    }
    sorter.Sort(values, [](Range /*tied*/) {});
    const bool paired = ordering.method == Ordering::Method::kSortPairs;
    const double first = Real((rows.begin + i) % ordering.runs) * Real(length);
    double* const positions = paired ? out + length : out;
    for (int64_t at = 0; at < length; ++at) positions[at] = first + Real(sorter.PositionAt(at));
    for (int64_t at = 0; paired && at < length; ++at) out[at] = values[sorter.PositionAt(at)];
  }
  return result;
}

// Merges two sorted runs of one length, up to the middle: from their starts, or from their ends. It
// takes only that many cells of the two together, so neither can run out. If they are `kPaired`,
// positions follow the values of each.
template <bool kPaired, typename T>
class HalfMerge {
 public:
  HalfMerge(const T* a, const T* b, int64_t length, bool lower)
      : start_(lower ? 0 : length - 1),
        step_(lower ? 1 : -1),
        a_(a + start_),
        b_(b + start_),
        length_(length) {}

  void Into(T* out) const {
    // Each comparison waits for the one before it, so several stretches are merged in turns.
    constexpr int64_t kStretches = 4;
    const int64_t stretch = length_ / kStretches;
    std::array<int64_t, kStretches> from_a{};
    for (int64_t k = 0; k < kStretches; ++k) from_a[k] = FromAAmong(k * stretch);
    for (int64_t n = 0; n < stretch; ++n) {
      for (int64_t k = 0; k < kStretches; ++k) from_a[k] += Write(k * stretch + n, from_a[k], out);
    }
    for (int64_t n = kStretches * stretch; n < length_; ++n)
      from_a.back() += Write(n, from_a.back(), out);
  }

 private:
  // Whether the i-th cell of one run comes before the j-th of the other.
  bool ALeads(int64_t i, int64_t j) const {
    const T* const x = a_ + i * step_;
    const T* const y = b_ + j * step_;
    const auto bit = [](bool holds) { return holds ? 1U : 0U; };
    const auto less = [&](T p, T q) {
      return bit(p < q) | (bit(std::isnan(q)) & bit(!std::isnan(p)));
    };
    unsigned precedes = less(*x, *y);
    if constexpr (kPaired) precedes |= ~less(*y, *x) & bit(x[length_] < y[length_]);
    return precedes == bit(step_ > 0);
  }

  // How many of the first `count` cells come from `a`.
  int64_t FromAAmong(int64_t count) const {
    const auto counts = std::views::iota(int64_t{0}, count);
    return std::ranges::partition_point(counts,
                                        [&](int64_t i) { return ALeads(i, count - 1 - i); }) -
           counts.begin();
  }

  // Writes the n-th cell, and gives 1 if it came from `a`.
  int64_t Write(int64_t n, int64_t from_a, T* out) const {
    const int64_t leads = ALeads(from_a, n - from_a) ? 1 : 0;
    const T* const x = a_ + from_a * step_;
    const T* const y = b_ + (n - from_a) * step_;
    out += start_ + n * step_;
    if (kPaired || (*x == 0 && *y == 0)) {  // zeros may differ in their signs
      const T* const taken = leads != 0 ? x : y;
      out[0] = taken[0];
      if constexpr (kPaired) out[length_] = taken[length_];
    } else {
      // Unlike a choice by `leads`, these compile to no branch. Both take NaN for the largest.
      *out = step_ > 0 ? std::fmin(*x, *y) : __builtin_elementwise_maximum(*x, *y);
    }
    return leads;
  }

  int64_t start_, step_;
  const T* a_;
  const T* b_;
  int64_t length_;
};

template <typename T>
Block MergeWithPartners(const Ordering& ordering, const Submatrix& source, Range rows,
                        MemoryPool& pool) {
  const int64_t width = source.shape.cols;
  Block result = Block::Dense({rows.size(), width}, kElementTypeOf<T>, pool);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t lower_row = std::min(row, ordering.PartnerOf(row));
    const int64_t upper_row = ordering.PartnerOf(lower_row);
    const Block a = CopyOfRows<T>(source, {lower_row, lower_row + 1}, pool);
    const Block b = CopyOfRows<T>(source, {upper_row, upper_row + 1}, pool);
    T* const out = result.mutable_dense<T>().Row(row - rows.begin);
    if (ordering.method == Ordering::Method::kMergePairs) {
      HalfMerge<true, T>(a.dense<T>().data, b.dense<T>().data, width / 2, row == lower_row)
          .Into(out);
    } else {
      HalfMerge<false, T>(a.dense<T>().data, b.dense<T>().data, width, row == lower_row).Into(out);
    }
  }
  return result;
}

}  // namespace

Block SortRows(const Ordering& ordering, const Submatrix& source, Range rows, ElementType type,
               MemoryPool& pool) {
  return WithElement(type, [&]<typename T>() {
    if (ordering.merges()) return MergeWithPartners<T>(ordering, source, rows, pool);
    return ordering.method == Ordering::Method::kSort
               ? SortValues<T>(source, rows, pool)
               : SortPositions<T>(ordering, source, rows, pool);
  });
}

}  // namespace cuboid
