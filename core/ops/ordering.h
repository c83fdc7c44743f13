#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/base/geometry.h"
#include "core/data/element.h"

// Sorting and order statistics. Values ascend, -0 ties with 0, and NaN comes last.
namespace cuboid {

// What becomes of each row of a matrix.
struct Ordering {
  enum class Method : uint8_t {
    kSort,
    kArgsort,    // the positions that sort it; tied ones ascend
    kRanks,      // from 1, with their mean for ties, and NaN for NaN
    kQuantiles,  // one cell for each of `quantiles`
    // For a lane too long for one thread, which is cut into `runs` rows.
    kSortPairs,  // the sorted values, and beside them their positions in the lane
    kMerge,      // the row's half of itself and its partner, which are both sorted
    kMergePairs,
  };

  Method method = Method::kSort;
  std::vector<double> quantiles;
  bool stored_only = false;  // else the absent cells of a sparse row count as zeros in quantiles
  int64_t runs = 1;
  int64_t partner_bits = 0;  // in which the positions of two partners differ

  bool operator==(const Ordering&) const = default;

  bool merges() const { return method == Method::kMerge || method == Method::kMergePairs; }
  int64_t PartnerOf(int64_t row) const { return row ^ partner_bits; }
  // Of the result, for cells of `type` in rows of `width`.
  ElementType TypeFor(ElementType type) const {
    return method == Method::kSort || merges() ? type : ElementType::kFloat64;
  }
  int64_t WidthFor(int64_t width) const {
    if (method == Method::kQuantiles) return std::ssize(quantiles);
    return method == Method::kSortPairs ? 2 * width : width;
  }
};

// Integers that order as the values do. That of a float32 has zeros in its last 29 bits.
inline constexpr uint64_t kKeyOfZero = uint64_t{1} << 63;
inline uint64_t OrderKey(double value) {
  const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
  const uint64_t key = std::signbit(value) ? kKeyOfZero - magnitude : kKeyOfZero + magnitude;
  return std::isnan(value) ? std::numeric_limits<uint64_t>::max() : key;
}
inline double ValueOfKey(uint64_t key) {
  return key < kKeyOfZero ? -std::bit_cast<double>(kKeyOfZero - key)
                          : std::bit_cast<double>(key - kKeyOfZero);
}

// One pass of a radix selection: among the keys that begin with each of the prefixes, it counts how
// many go on with each digit.
struct KeyDigits {
  static constexpr int kDigitBits = 13;
  static constexpr int64_t kDigits = int64_t{1} << kDigitBits;

  int32_t prefix_bits = 0;
  std::vector<uint64_t> prefixes{0};  // ascending, with zeros in their other bits

  bool operator==(const KeyDigits&) const = default;

  Shape shape() const { return {std::ssize(prefixes), kDigits}; }  // of the counts
  uint64_t PrefixOf(uint64_t key) const { return key & ~(~uint64_t{0} >> prefix_bits); }
  uint64_t DigitOf(uint64_t key) const { return key << prefix_bits >> (64 - kDigitBits); }
  uint64_t Extended(uint64_t prefix, uint64_t digit) const {
    return prefix | (digit << (64 - kDigitBits) >> prefix_bits);
  }
};

// The cells of a lane, of which none is NaN.
struct LaneCensus {
  int64_t stored = 0;
  int64_t negative = 0;  // it matters only if some are absent
  CellCount absent = 0;  // and so zero

  // By linear interpolation. `stored_value(r)` gives the r-th smallest of the stored cells.
  double Quantile(double q, const auto& stored_value) const {
    const CellCount last = stored + absent - 1;
    if (last < 0) return std::numeric_limits<double>::quiet_NaN();
    const auto value = [&](CellCount rank) -> double {
      if (rank >= negative && rank < negative + absent) return 0;
      return stored_value(static_cast<int64_t>(rank < negative ? rank : rank - absent));
    };
    const double place = q * static_cast<double>(last);
    if (place >= static_cast<double>(last)) return value(last);
    const auto rank = static_cast<CellCount>(place);
    const double below = value(rank);
    const double fraction = place - std::floor(place);
    if (fraction == 0) return below;
    const double above = value(rank + 1);
    return std::isinf(below) || std::isinf(above) ? below + above
                                                  : std::lerp(below, above, fraction);
  }
};

}  // namespace cuboid
