#include "cpu/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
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

// The lower half of two sorted runs, or the upper one. It reads only `length` cells of the two
// together, so neither can run out. If they are `kPaired`, positions follow the values of each.
template <bool kPaired, typename T>
void MergeHalf(const T* a, const T* b, int64_t length, bool lower, T* out) {
  const int64_t step = lower ? 1 : -1;
  const int64_t start = lower ? 0 : length - 1;
  a += start;
  b += start;
  out += start;
  for (int64_t n = 0; n < length; ++n, out += step) {
    const uint64_t a_key = OrderKey(*a);
    const uint64_t b_key = OrderKey(*b);
    bool a_leads = a_key < b_key;
    if constexpr (kPaired) a_leads = a_key == b_key ? a[length] < b[length] : a_leads;
    const int64_t from_a = a_leads == lower ? 1 : 0;
    const T* const taken = from_a != 0 ? a : b;
    *out = *taken;
    if constexpr (kPaired) out[length] = taken[length];
    if (n + 1 == length) break;
    a += from_a * step;
    b += (1 - from_a) * step;
  }
}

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
      MergeHalf<true>(a.dense<T>().data, b.dense<T>().data, width / 2, row == lower_row, out);
    } else {
      MergeHalf<false>(a.dense<T>().data, b.dense<T>().data, width, row == lower_row, out);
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
