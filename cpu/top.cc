#include "cpu/top.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/data/sparse_builder.h"
#include "cpu/assemble.h"
#include "cpu/exclusions.h"
#include "cpu/pattern.h"
#include "cpu/selection_kernels.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// The best cells of one row, from left to right. Candidates pile up to a few times the count before
// the worse ones go, so each costs constant time, and most are turned away by the bar that this
// sets.
template <typename T>
class Leaders {
 public:
  // No row has more cells than `longest`.
  Leaders(const Ranking& ranking, int64_t longest, MemoryPool& pool)
      : kernels_(RankingKernelsFor<T>()),
        count_(std::min(ranking.count, longest)),
        most_held_(std::min(std::max(4 * count_, kAtOnce), longest)),
        sign_(ranking.ascending ? -1 : 1),
        cols_(most_held_ + kAtOnce, &pool),
        keys_(cols_.size(), &pool),
        scratch_(cols_.size() + kSelectionPadding, &pool) {}

  // Cells to the right of all so far. The n-th competes if `is_candidate(n)`.
  void Add(std::span<const T> values, const auto& col_of, const auto& is_candidate) {
    for (int64_t first = 0; first < std::ssize(values) && count_ > 0; first += kAtOnce) {
      if (held_ > most_held_) Trim();
      const std::span some = values.subspan(first, std::min(kAtOnce, std::ssize(values) - first));
      uint64_t chances = std::isnan(bar_) ? ~uint64_t{0} >> (kAtOnce - some.size())
                                          : kernels_.above(some, sign_, bar_);
      int64_t held = held_;
      for (; chances != 0; chances &= chances - 1) {
        const int64_t n = first + std::countr_zero(chances);
        cols_[held] = col_of(n);
        keys_[held] = sign_ * values[n];
        held += is_candidate(n) ? 1 : 0;
      }
      held_ = held;
    }
  }

  // Also starts the next row.
  void Flush(int64_t row, Range cols, SparseBuilder<T>& out) {
    Trim();
    out.AddRun(row, held_, [&](uint32_t* columns, T* values) {
      int64_t count = 0;
      for (int64_t n = 0; n < held_; ++n) {
        columns[count] = static_cast<uint32_t>(cols_[n] - cols.begin);
        values[count] = sign_ * keys_[n];
        count += cols.Contains(cols_[n]) ? 1 : 0;
      }
      return count;
    });
    held_ = 0;
    bar_ = kNoBar;
  }

 private:
  static constexpr T kNoBar = std::numeric_limits<T>::quiet_NaN();
  static constexpr int64_t kAtOnce = RankingKernels<T>::kMostCompared;

  void Trim() {
    if (held_ <= count_) return;
    const T bar = bar_ =
        kernels_.kth_largest({keys_.data(), keys_.data() + held_}, count_, scratch_.data());
    if (std::isnan(bar)) {
      Keep([](T key) { return !std::isnan(key); }, [](T key) { return std::isnan(key); });
    } else {
      Keep([bar](T key) { return key > bar; }, [bar](T key) { return key == bar; });
    }
  }

  // The first of those that tie fill the places that are left.
  void Keep(const auto& is_better, const auto& ties) {
    const std::span keys(keys_.data(), held_);
    int64_t* cols = cols_.data();
    int64_t places_left = count_ - std::ranges::count_if(keys, is_better);
    int64_t kept = 0;
    for (size_t n = 0; n < keys.size(); ++n) {
      const T key = keys[n];
      const auto tie = static_cast<int64_t>(ties(key));
      cols[kept] = cols[n];
      keys[kept] = key;
      kept += static_cast<int64_t>(is_better(key)) + (places_left > 0 ? tie : 0);
      places_left -= tie;
    }
    held_ = kept;
  }

  RankingKernels<T> kernels_;
  int64_t count_;
  int64_t most_held_;  // before `kAtOnce` more
  T sign_;
  T bar_ = kNoBar;
  int64_t held_ = 0;
  std::pmr::vector<int64_t> cols_;
  std::pmr::vector<T> keys_;
  std::pmr::vector<T> scratch_;
};

template <typename T>
Block RankSparse(const Block& tile, const Ranking& ranking, const std::optional<Block>& excluded,
                 MemoryPool& pool) {
  const auto [rows, width] = tile.shape();
  const int64_t longest = LongestRow(tile);
  if (!excluded && longest <= ranking.count) return tile;
  SparseBuilder<T> best(tile.shape(), pool);
  best.Reserve(std::min(tile.cells(), rows * std::min(ranking.count, longest)));
  Leaders<T> leaders(ranking, longest, pool);
  const SparseView<T> sparse = tile.sparse<T>();
  for (int64_t listed = 0; listed < sparse.listed_rows; ++listed) {
    const uint32_t first = sparse.offsets[listed];
    const auto col_of = [&](int64_t n) { return int64_t{sparse.columns[first + n]}; };
    Exclusions exclusions(excluded, sparse.RowId(listed));
    leaders.Add({sparse.values + first, sparse.values + sparse.offsets[listed + 1]}, col_of,
                [&](int64_t n) { return !exclusions.Has(col_of(n)); });
    leaders.Flush(sparse.RowId(listed), {0, width}, best);
  }
  return std::move(best).Finish();
}

// Whether no two overlap. They are sorted by their corners.
bool LieInBands(std::span<const BlockSlice> slices) {
  const auto may_overlap = [](const BlockSlice& first, const BlockSlice& next) {
    const Region a = first.mapping.target();
    const Region b = next.mapping.target();
    return a.rows.end > b.rows.begin && (a.rows != b.rows || a.cols.end > b.cols.begin);
  };
  return std::ranges::adjacent_find(slices, may_overlap) == slices.end();
}

template <typename T>
struct Contender {
  int64_t row, col;
  T value;
};

// In row-major order. The slices are sorted by their first rows.
template <typename T>
std::pmr::vector<Contender<T>> MergedCells(const Submatrix& parts, MemoryPool& pool) {
  std::pmr::vector<Contender<T>> cells(&pool);
  for (const BlockSlice& slice : parts.slices) {
    const int64_t before = std::ssize(cells);
    ForEachLaidCell<T>(slice.block, slice.mapping, [&](int64_t row, int64_t col, T value) {
      cells.push_back({row, col, value});
    });
    const auto added = cells.begin() + before;
    const auto overlap =
        std::ranges::lower_bound(cells.begin(), added, slice.mapping.row, {}, &Contender<T>::row);
    std::ranges::inplace_merge(overlap, added, cells.end(), {}, [](const Contender<T>& cell) {
      return std::pair(cell.row, cell.col);
    });
  }
  return cells;
}

// A strip of rows at a time, since merged cells take twice the room of stored ones.
template <typename T>
Block RankParts(const Submatrix& parts, const Ranking& ranking, Range cols, MemoryPool& pool) {
  constexpr int64_t kCellsPerStrip = 1 << 12;
  int64_t stored = 0;
  for (const BlockSlice& slice : parts.slices) stored += slice.block.cells();
  const int64_t strips = std::min(CeilDiv(stored, kCellsPerStrip), parts.shape.rows);
  SparseBuilder<T> best({parts.shape.rows, cols.size()}, pool);
  Leaders<T> leaders(ranking, std::min(stored, parts.shape.cols), pool);
  for (int64_t strip = 0; strip < strips; ++strip) {
    const Range rows = EvenPart(parts.shape.rows, strips, strip);
    const auto cells = MergedCells<T>(parts.Window({rows, {0, parts.shape.cols}}), pool);
    for (size_t n = 0; n < cells.size(); ++n) {
      leaders.Add(
          {&cells[n].value, 1}, [&](int64_t /*only*/) { return cells[n].col; },
          [](int64_t /*only*/) { return true; });
      if (n + 1 == cells.size() || cells[n + 1].row != cells[n].row)
        leaders.Flush(rows.begin + cells[n].row, cols, best);
    }
  }
  return std::move(best).Finish();
}

}  // namespace

template <typename T>
Block TopOfRows(Shape shape, const std::function<const T*(int64_t)>& cells_of,
                const Ranking& ranking, const std::optional<Block>& excluded, MemoryPool& pool) {
  SparseBuilder<T> best(shape, pool);
  best.Reserve(shape.rows * std::min(ranking.count, shape.cols));
  Leaders<T> leaders(ranking, shape.cols, pool);
  for (int64_t row = 0; row < shape.rows; ++row) {
    const std::span values(cells_of(row), shape.cols);
    Exclusions exclusions(excluded, row);
    leaders.Add(values, std::identity(), [&](int64_t col) {
      return (ranking.keeps_dense_nan || !std::isnan(values[col])) && !exclusions.Has(col);
    });
    leaders.Flush(row, {0, shape.cols}, best);
  }
  return std::move(best).Finish();
}

template Block TopOfRows(Shape, const std::function<const float*(int64_t)>&, const Ranking&,
                         const std::optional<Block>&, MemoryPool&);
template Block TopOfRows(Shape, const std::function<const double*(int64_t)>&, const Ranking&,
                         const std::optional<Block>&, MemoryPool&);

Block TopOfTile(const Block& tile, const Ranking& ranking, const std::optional<Block>& excluded,
                MemoryPool& pool) {
  return WithElement(tile.type(), [&]<typename T>() {
    if (tile.kind() == Kind::kSparse) return RankSparse<T>(tile, ranking, excluded, pool);
    const DenseView<const T> dense = tile.dense<T>();
    return TopOfRows<T>(
        tile.shape(), [&](int64_t row) { return dense.Row(row); }, ranking, excluded, pool);
  });
}

Block TopOfParts(const Submatrix& parts, const Ranking& ranking, Range cols, ElementType type,
                 MemoryPool& pool) {
  Submatrix sorted = parts;
  std::ranges::sort(sorted.slices, {}, [](const BlockSlice& slice) {
    return std::pair(slice.mapping.row, slice.mapping.col);
  });
  if (parts.shape.cols > kMaxBlockSide || !LieInBands(sorted.slices))
    return WithElement(type,
                       [&]<typename T>() { return RankParts<T>(sorted, ranking, cols, pool); });
  const Block best =
      TopOfTile(Assemble(sorted, Kind::kSparse, type, pool), ranking, std::nullopt, pool);
  return Assemble(Submatrix::Of(best).Window({{0, parts.shape.rows}, cols}), Kind::kSparse, type,
                  pool);
}

}  // namespace cuboid
