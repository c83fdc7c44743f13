#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "cpu/exclusions.h"
#include "cpu/strided.h"

// Ranks a dense product patch by patch, while each is in registers.
namespace cuboid {

// The best `count` cells so far of some rows, each row's in descending order. NaN marks a place
// that is still free. Something else owns them.
template <typename T>
struct Standings {
  using Position = std::conditional_t<sizeof(T) == sizeof(int32_t), int32_t, int64_t>;

  // From one row to the next: whole vectors of any processor.
  static constexpr int64_t StrideFor(int64_t count) {
    constexpr int64_t kWidest = 64 / sizeof(T);
    return count == 1 ? 1 : CeilDiv(count, kWidest) * kWidest;
  }

  // Those of the rows from this one on.
  Standings From(int64_t row) const {
    return {values + row * StrideFor(count), positions + row * StrideFor(count), count};
  }
  // What a cell must beat to enter the first row.
  T bar() const { return values[count - 1]; }

  T* values = nullptr;
  Position* positions = nullptr;
  int64_t count = 0;
};

// Some rows of a product, or some columns.
template <typename T>
struct FactorBand {
  Strided<const T> vectors;  // a row for each
  const T* terms = nullptr;  // likewise
  int64_t first = 0;         // the position of the first
  Standings<T> standings;    // their count is 0 if they are not ranked
};

// Enters the cells `rows.vectors @ cols.vectors.T + (rows.terms + cols.terms.T)` into the standings
// of both bands. They lose ties against those that are there, and NaN never enters. `exclusions` is
// empty, or has one for each row.
template <typename T>
void RankPatches(const FactorBand<T>& rows, const FactorBand<T>& cols,
                 std::span<Exclusions> exclusions, MemoryPool& pool);

}  // namespace cuboid
