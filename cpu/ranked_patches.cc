#include "cpu/ranked_patches.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory_resource>
#include <vector>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ranked_patches.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/patches-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

// Patches lie on their side here: each lane has a row of its own, so that one comparison serves as
// many rows as a vector has lanes.
template <typename T>
class PatchRanker {
 public:
  PatchRanker(const FactorBand<T>& rows, const FactorBand<T>& cols,
              std::span<Exclusions> exclusions, MemoryPool& pool)
      : rows_(rows),
        cols_(cols),
        exclusions_(exclusions),
        depth_(rows.vectors.cols),
        width_(CeilDiv(cols.vectors.rows, kWidth) * kWidth),
        sliver_({kHeight, depth_}, pool),
        packed_cols_({width_, depth_}, pool),
        col_terms_(width_, kNan, &pool),
        col_bars_(width_, kInfinity, &pool) {
    Pack<kWidth>(cols.vectors, packed_cols_.data);
    std::copy_n(cols.terms, cols.vectors.rows, col_terms_.begin());
    for (int64_t j = 0; j < cols.vectors.rows && ranks_cols(); ++j)
      col_bars_[j] = cols.standings.From(j).bar();
  }

  void Run() {
    for (top_ = 0; top_ < rows_.vectors.rows; top_ += kHeight) {
      LoadSliver();
      if (ranks_cols()) {
        Sift</*kColumnsToo=*/true>();
      } else if (rows_.standings.count > 1 || !exclusions_.empty()) {
        Sift</*kColumnsToo=*/false>();
      } else {
        FindBest();
      }
    }
  }

 private:
  using Position = Standings<T>::Position;
  using D = hn::ScalableTag<T>;
  using Positions = hn::RebindToSigned<D>;
  using V = hn::Vec<D>;
  static constexpr int64_t kHalf = kLanes<T>;
  static constexpr int64_t kHeight = kPatchCols<T>;
  static constexpr int64_t kWidth = kPatchRows;
  static constexpr int64_t kVectors = 2 * kWidth;
  static constexpr int64_t kBits = 64;
  static constexpr int64_t kCellsPerLine = 64 / sizeof(T);
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  bool ranks_cols() const { return cols_.standings.count > 0; }
  int64_t height() const { return std::min(kHeight, rows_.vectors.rows - top_); }

  // Rows and columns beyond the end get NaN for their terms, and so no cell of theirs enters.
  void LoadSliver() {
    Pack<kHeight>(rows_.vectors.Rows({top_, top_ + height()}), sliver_.data);
    for (int64_t i = 0; i < kHeight; ++i)
      row_terms_[i] = i < height() ? rows_.terms[top_ + i] : kNan;
    // With few columns, the rows would else take as long to come as to multiply.
    const int64_t end = std::min(top_ + 2 * kHeight, rows_.vectors.rows);
    for (int64_t i = top_ + kHeight; i < end && rows_.vectors.by_rows; ++i) {
      for (int64_t k = 0; k < depth_; k += kCellsPerLine) __builtin_prefetch(&rows_.vectors(i, k));
    }
  }

  // Its n-th vector is half n % 2 of column `left` + n / 2.
  HWY_INLINE Patch<T> PatchAt(int64_t left) const {
    Patch<T> patch = MultiplySlivers<T>({packed_cols_.data + left * depth_, sliver_.data, depth_});
#pragma GCC unroll 12
    for (int64_t n = 0; n < kVectors; ++n)
      patch[n] += HalfOf(row_terms_, n) + hn::Set(D(), col_terms_[left + n / 2]);
    return patch;
  }

  static HWY_INLINE V HalfOf(const std::array<T, kHeight>& cells, int64_t n) {
    return hn::LoadU(D(), &cells[n % 2 * kHalf]);
  }

  // For one cell a row, without a branch. It goes from right to left, so that an equal cell wins.
  HWY_NOINLINE void FindBest() {
    std::array<T, kHeight> best;
    std::array<Position, kHeight> where;
    best.fill(-kInfinity);
    where.fill(-1);
    for (int64_t left = width_ - kWidth; left >= 0; left -= kWidth) {
      const Patch<T> patch = PatchAt(left);
#pragma GCC unroll 2
      for (int64_t half = 0; half < 2; ++half) {
        V value = HalfOf(best, half);
        auto col = hn::LoadU(Positions(), &where[half * kHalf]);
#pragma GCC unroll 6
        for (int64_t j = kWidth - 1; j >= 0; --j) {
          const auto wins = patch[2 * j + half] >= value;
          value = hn::IfThenElse(wins, patch[2 * j + half], value);
          col = hn::IfThenElse(hn::RebindMask(Positions(), wins),
                               hn::Set(Positions(), static_cast<Position>(left + j)), col);
        }
        hn::StoreU(value, D(), &best[half * kHalf]);
        hn::StoreU(col, Positions(), &where[half * kHalf]);
      }
    }
    for (int64_t i = 0; i < height(); ++i) {
      if (where[i] >= 0) Enter(rows_.standings.From(top_ + i), best[i], cols_.first + where[i]);
    }
  }

  // Most patches have no cell above a bar, and never leave the registers.
  template <bool kColumnsToo>
  HWY_NOINLINE void Sift() {
    row_bars_.fill(kInfinity);
    for (int64_t i = 0; i < height(); ++i) row_bars_[i] = rows_.standings.From(top_ + i).bar();
    for (int64_t left = 0; left < width_; left += kWidth) {
      const Patch<T> patch = PatchAt(left);
      const auto row_bar = [&](int64_t n) HWY_ATTR { return HalfOf(row_bars_, n); };
      const auto col_bar = [&](int64_t n)
                               HWY_ATTR { return hn::Set(D(), col_bars_[left + n / 2]); };
      const bool for_rows = MayPass(patch, row_bar);
      const bool for_cols = kColumnsToo && MayPass(patch, col_bar);
      if (!for_rows && !for_cols) [[likely]]
        continue;
#pragma GCC unroll 12
      for (int64_t n = 0; n < kVectors; ++n) hn::StoreU(patch[n], D(), &cells_[n * kHalf]);
      if (for_rows) {
        ForEachAbove(row_bar, [&](int64_t i, int64_t j, T value) HWY_ATTR {
          const int64_t col = cols_.first + left + j;
          if (exclusions_.empty() || !exclusions_[top_ + i].Has(col))
            row_bars_[i] = Enter(rows_.standings.From(top_ + i), value, col);
        });
      }
      if (for_cols) {
        ForEachAbove(col_bar, [&](int64_t i, int64_t j, T value) HWY_ATTR {
          col_bars_[left + j] =
              Enter(cols_.standings.From(left + j), value, rows_.first + top_ + i);
        });
      }
    }
  }

  // A bar is NaN until its places are taken.
  static HWY_INLINE bool MayPass(const Patch<T>& patch, const auto& bar) {
    auto fails = patch[0] <= bar(0);
#pragma GCC unroll 12
    for (int64_t n = 1; n < kVectors; ++n) fails = hn::And(fails, patch[n] <= bar(n));
    return !hn::AllTrue(D(), fails);
  }

  // Visits those of `cells_`, column by column.
  HWY_INLINE void ForEachAbove(const auto& bar, const auto& visit) {
    std::array<uint64_t, CeilDiv(kVectors * kHalf, kBits)> words{};
#pragma GCC unroll 12
    for (int64_t n = 0; n < kVectors; ++n) {
      const V cells = hn::LoadU(D(), &cells_[n * kHalf]);
      const auto passes = hn::AndNot(cells <= bar(n), cells >= hn::Set(D(), -kInfinity));
      words[n * kHalf / kBits] |= hn::BitsFromMask(D(), passes) << (n * kHalf % kBits);
    }
    for (int64_t word = 0; word < std::ssize(words); ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        const int64_t at = word * kBits + std::countr_zero(bits);
        visit(at % kHeight, at / kHeight, cells_[at]);
      }
    }
  }

  // Moves the first row's worse cells one place down, if it has any, and gives its new bar.
  static HWY_INLINE T Enter(const Standings<T>& standings, T value, int64_t position) {
    const auto [values, positions, count] = standings;
    if (count == 1) {
      if (!(value <= *values)) {
        *values = value;
        *positions = static_cast<Position>(position);
      }
      return *values;
    }
    const V entrant = hn::Set(D(), value);
    const auto its_position = hn::Set(Positions(), static_cast<Position>(position));
    // The outer choice is not for what is there: that would become a masked store, which is slow.
    const auto settle = [&](int64_t at, V above, auto from_above) HWY_ATTR {
      const V here = hn::LoadU(D(), values + at);
      const auto stays = here >= entrant;
      const auto above_stays = above >= entrant;
      hn::StoreU(hn::IfThenElse(above_stays, hn::IfThenElse(stays, here, entrant), above), D(),
                 values + at);
      const auto unmoved = hn::IfThenElse(hn::RebindMask(Positions(), stays),
                                          hn::LoadU(Positions(), positions + at), its_position);
      hn::StoreU(hn::IfThenElse(hn::RebindMask(Positions(), above_stays), unmoved, from_above),
                 Positions(), positions + at);
    };
    for (int64_t at = (count - 1) / kHalf * kHalf; at > 0; at -= kHalf)
      settle(at, hn::LoadU(D(), values + at - 1), hn::LoadU(Positions(), positions + at - 1));
    settle(0,
           hn::IfThenElse(hn::FirstN(D(), 1), entrant, hn::Slide1Up(D(), hn::LoadU(D(), values))),
           hn::Slide1Up(Positions(), hn::LoadU(Positions(), positions)));
    return standings.bar();
  }

  const FactorBand<T> rows_;
  const FactorBand<T> cols_;
  const std::span<Exclusions> exclusions_;
  const int64_t depth_;
  const int64_t width_;  // in whole patches
  const Scratch<T> sliver_;
  const Scratch<T> packed_cols_;
  std::pmr::vector<T> col_terms_;
  std::pmr::vector<T> col_bars_;
  int64_t top_ = 0;  // the first row of the sliver, which the next two are for
  std::array<T, kHeight> row_terms_{};
  std::array<T, kHeight> row_bars_{};
  std::array<T, kHeight * kWidth> cells_{};
};

template <typename T>
void RankPatchesHere(const FactorBand<T>& rows, const FactorBand<T>& cols,
                     std::span<Exclusions> exclusions, MemoryPool& pool) {
  PatchRanker<T>(rows, cols, exclusions, pool).Run();
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

template <typename T>
void RankPatches(const FactorBand<T>& rows, const FactorBand<T>& cols,
                 std::span<Exclusions> exclusions, MemoryPool& pool) {
  HWY_EXPORT_T(Targets, RankPatchesHere<T>);
  HWY_DYNAMIC_DISPATCH_T(Targets)(rows, cols, exclusions, pool);
}

template void RankPatches(const FactorBand<float>&, const FactorBand<float>&, std::span<Exclusions>,
                          MemoryPool&);
template void RankPatches(const FactorBand<double>&, const FactorBand<double>&,
                          std::span<Exclusions>, MemoryPool&);

}  // namespace cuboid
#endif
