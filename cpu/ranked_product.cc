#include "cpu/ranked_product.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <memory_resource>
#include <utility>
#include <vector>

#include "cpu/assemble.h"
#include "cpu/ranked_patches.h"
#include "cpu/sparse_rows.h"
#include "cpu/top.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// The rows of a product with dense sides, or its columns, and the best cells that each has met.
template <typename T>
class RankedSide {
 public:
  // They are not ranked if `count` is 0.
  RankedSide(const Submatrix& vectors, const Submatrix& terms, int64_t count, Team& team)
      : vectors_(vectors),
        pool_(team.pool()),
        band_length_(BandLength(vectors.shape, team.width())),
        terms_(Assemble(terms, Kind::kDense, kElementTypeOf<T>, pool_)),
        values_(length() * Standings<T>::StrideFor(count), std::numeric_limits<T>::quiet_NaN(),
                &pool_),
        positions_(values_.size(), &pool_),
        standings_{values_.data(), positions_.data(), count} {}

  int64_t length() const { return vectors_.shape.rows; }
  int64_t bands() const { return CeilDiv(length(), band_length_); }
  Range RangeOf(int64_t band) const {
    return {band * band_length_, std::min(length(), (band + 1) * band_length_)};
  }

  // A band, and the block that its vectors lie in.
  struct Held {
    Block block;
    FactorBand<T> band;
  };
  Held Hold(int64_t band) const {
    const Range range = RangeOf(band);
    Submatrix part = vectors_.Window({range, {0, vectors_.shape.cols}});
    if (!IsOneWindow(part))
      part = Submatrix::Of(Assemble(part, Kind::kDense, kElementTypeOf<T>, pool_));
    const auto& [block, mapping] = part.slices.front();
    const auto cells = Strided<const T>::Of(block.dense<T>().Window(mapping.window));
    return {block,
            {mapping.transposed ? cells.Transposed() : cells, terms_.dense<T>().Row(range.begin),
             range.begin, standings_.From(range.begin)}};
  }

  // As a sparse block with a row for each, of the cells for which `keeps(row, col, value)`.
  Block Best(int64_t width, const auto& keeps) const {
    SparseRows rows(pool_);
    const auto for_each_place = [&](int64_t row, const auto& visit) {
      const auto [values, positions, count] = standings_.From(row);
      for (int64_t n = 0; n < count && !std::isnan(values[n]); ++n) {
        if (keeps(row, positions[n], values[n])) visit(positions[n], values[n]);
      }
    };
    for (int64_t row = 0; row < length(); ++row) {
      int64_t cells = 0;
      for_each_place(row, [&](int64_t /*col*/, T /*value*/) { ++cells; });
      rows.Add(row, cells);
    }
    Block best = rows.Allocate({length(), width}, kElementTypeOf<T>);
    uint32_t* cols = best.mutable_columns().data();
    T* values = best.mutable_values<T>().data();
    std::pmr::vector<int32_t> own_cols(standings_.count, &pool_);
    std::pmr::vector<T> own_values(standings_.count, &pool_);
    for (int64_t row = 0; row < length(); ++row) {
      int64_t cells = 0;
      for_each_place(row, [&](int64_t col, T value) {
        own_cols[cells] = static_cast<int32_t>(col);
        own_values[cells++] = value;
      });
      // So few are sorted fastest by counting, which takes no branch.
      for (int64_t n = 0; n < cells; ++n) {
        int32_t place = 0;
        for (int64_t other = 0; other < cells; ++other)
          place += own_cols[other] < own_cols[n] ? 1 : 0;
        cols[place] = own_cols[n];
        values[place] = own_values[n];
      }
      cols += cells;
      values += cells;
    }
    return best;
  }
  Block Best(int64_t width) const {
    return Best(width, [](int64_t /*row*/, int64_t /*col*/, T /*value*/) { return true; });
  }

  // Whether a cell that the row has met is among its best.
  bool Has(int64_t row, int64_t col, T value) const {
    const auto [values, positions, count] = standings_.From(row);
    return !Outranks(values[count - 1], positions[count - 1], value, col);
  }

 private:
  // A band stays in the second-level cache, and each thread gets several. It is a power of two, and
  // so seldom lies across blocks.
  static int64_t BandLength(Shape shape, int threads) {
    constexpr int64_t kCachedBytes = 256 << 10;
    constexpr int64_t kBandsPerThread = 8;
    const int64_t cached = kCachedBytes / std::max<int64_t>(1, shape.cols * sizeof(T));
    const int64_t wanted = std::min(cached, shape.rows / (kBandsPerThread * threads));
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 512, 2048)));
  }

  static bool IsOneWindow(const Submatrix& part) {
    if (part.slices.size() != 1) return false;
    const auto& [block, mapping] = part.slices.front();
    return block.kind() == Kind::kDense && block.type() == kElementTypeOf<T> &&
           mapping.target() == Region::Of(part.shape);
  }

  const Submatrix& vectors_;
  MemoryPool& pool_;
  const int64_t band_length_;
  const Block terms_;
  std::pmr::vector<T> values_;
  std::pmr::vector<typename Standings<T>::Position> positions_;
  const Standings<T> standings_;
};

template <typename T>
Block RankRows(const ProductWithTerms& product, int64_t count, const std::optional<Block>& excluded,
               Team& team) {
  const RankedSide<T> rows(product.left, product.left_terms, count, team);
  const RankedSide<T> cols(product.right, product.right_terms, 0, team);
  team.ForEach(rows.bands(), [&](int64_t i) {
    const Range range = rows.RangeOf(i);
    std::pmr::vector<Exclusions> exclusions(&team.pool());
    for (int64_t row = range.begin; row < range.end && excluded; ++row)
      exclusions.emplace_back(excluded, row);
    const auto held = rows.Hold(i);
    for (int64_t j = 0; j < cols.bands(); ++j) {
      team.CheckCancelled();
      RankPatches<T>(held.band, cols.Hold(j).band, exclusions, team.pool());
    }
  });
  return rows.Best(cols.length());
}

// Band i meets band j in wave i + j. So no two threads have the same band, and each band meets the
// others from left to right, which ties depend on. If the two sides are one, a pair meets once.
template <typename T>
void RankInWaves(const RankedSide<T>& rows, const RankedSide<T>& cols, Team& team) {
  const bool symmetric = &rows == &cols;
  for (int64_t wave = 0; wave < rows.bands() + cols.bands() - 1; ++wave) {
    const int64_t first = std::max<int64_t>(0, wave - cols.bands() + 1);
    const int64_t last = symmetric ? wave / 2 : std::min(wave, rows.bands() - 1);
    team.ForEach(last - first + 1, [&](int64_t n) {
      const int64_t i = first + n;
      auto partner = cols.Hold(wave - i);
      if (symmetric && i == wave - i) partner.band.standings = {};
      RankPatches<T>(rows.Hold(i).band, partner.band, {}, team.pool());
    });
  }
}

// Gustavson's algorithm, with a dense row of sums that is ranked and never compressed.
template <typename T>
Block RankSparseProduct(const ProductWithTerms& product, int64_t count,
                        const std::optional<Block>& excluded, Team& team) {
  MemoryPool& pool = team.pool();
  const Block left = Assemble(product.left, Kind::kSparse, product.type, pool);
  const Block right = Assemble(product.right.Transposed(), Kind::kSparse, product.type, pool);
  const Block left_terms = Assemble(product.left_terms, Kind::kDense, product.type, pool);
  const Block right_terms = Assemble(product.right_terms, Kind::kDense, product.type, pool);
  const Shape shape{left.shape().rows, right.shape().cols};
  std::pmr::vector<double> sums(shape.cols, &pool);
  std::pmr::vector<T> cells(shape.cols, &pool);
  const auto cells_of = [&, a = left.sparse<T>(), b = right.sparse<T>()](int64_t row) {
    team.CheckCancelled();
    for (auto [n, end] = CellsOfRow(a, row); n < end; ++n) {
      const double factor = a.values[n];
      for (auto [m, last] = CellsOfRow(b, a.columns[n]); m < last; ++m)
        sums[b.columns[m]] += factor * b.values[m];
    }
    const T own_term = *left_terms.dense<T>().Row(row);
    const T* terms = right_terms.dense<T>().data;
    for (int64_t j = 0; j < shape.cols; ++j)
      cells[j] = static_cast<T>(std::exchange(sums[j], 0)) + (own_term + terms[j]);
    return cells.data();
  };
  return TopOfRows<T>(shape, cells_of, {count}, excluded, pool);
}

}  // namespace

Block TopOfProduct(const ProductWithTerms& product, int64_t count,
                   const std::optional<Block>& excluded, Team& team) {
  return WithElement(product.type, [&]<typename T>() {
    const auto rank = product.side_kind == Kind::kDense ? RankRows<T> : RankSparseProduct<T>;
    return rank(product, count, excluded, team);
  });
}

Block TopOfSymmetricProduct(const ProductWithTerms& product, int64_t count, Team& team) {
  return WithElement(product.type, [&]<typename T>() {
    const RankedSide<T> rows(product.left, product.left_terms, count, team);
    RankInWaves(rows, rows, team);
    return rows.Best(rows.length());
  });
}

Block TopOfRowsAndColumns(const ProductWithTerms& product, int64_t count, Team& team) {
  return WithElement(product.type, [&]<typename T>() {
    const RankedSide<T> rows(product.left, product.left_terms, count, team);
    const RankedSide<T> cols(product.right, product.right_terms, count, team);
    RankInWaves(rows, cols, team);
    const Block others = cols.Best(rows.length(), [&](int64_t col, int64_t row, T value) {
      return !rows.Has(row, col, value);
    });
    Submatrix both = Submatrix::Of(rows.Best(cols.length()));
    const Region all = Region::Of(both.shape);
    both.slices.push_back(BlockSlice::At(
        Assemble(Submatrix::Of(others).Transposed(), Kind::kSparse, product.type, team.pool()),
        all));
    return TopOfParts(both, {all.cols.size()}, all.cols, product.type, team.pool());
  });
}

}  // namespace cuboid
