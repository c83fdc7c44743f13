#include "cpu/sampled_product.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/data/sparse_builder.h"
#include "core/data/summation.h"

namespace cuboid {
namespace {

// Independent sums, which the compiler keeps in vector registers.
constexpr int64_t kLanes = 8;

template <typename T>
T ShortDot(const T* a, const T* b, int64_t length) {
  std::array<T, kLanes> sums{};
  int64_t at = 0;
  for (; at + kLanes <= length; at += kLanes) {
#pragma GCC unroll 8
    for (int64_t lane = 0; lane < kLanes; ++lane) sums[lane] += a[at + lane] * b[at + lane];
  }
  return std::inner_product(a + at, a + length, b + at, std::reduce(sums.begin(), sums.end()));
}

template <typename T>
T Dot(const T* a, const T* b, int64_t length) {
  constexpr int64_t kShort = kLanes * kRunLength;
  if (length <= kShort) return ShortDot(a, b, length);
  double sum = 0;
  for (int64_t at = 0; at < length; at += kShort)
    sum += ShortDot(a + at, b + at, std::min(kShort, length - at));
  return static_cast<T>(sum);
}

template <typename T, typename Stored>
Block Sample(const Block& pattern, DenseView<const T> left, DenseView<const T> right,
             MemoryPool& pool) {
  const SparseView<Stored> cells = pattern.sparse<Stored>();
  SparseBuilder<T> result(pattern.shape(), pool);
  result.Reserve(pattern.cells());
  for (int64_t n = 0; n < cells.listed_rows; ++n) {
    const int64_t row = cells.RowId(n);
    for (uint32_t at = cells.offsets[n]; at < cells.offsets[n + 1]; ++at) {
      const int64_t col = cells.columns[at];
      result.Add(row, col, Dot(left.Row(row), right.Row(col), left.cols));
    }
  }
  return std::move(result).Finish();
}

}  // namespace

Block SampleProduct(const Block& pattern, const Block& left, const Block& right, MemoryPool& pool) {
  return WithElement(left.type(), [&]<typename T>() {
    return WithElement(pattern.type(), [&]<typename Stored>() {
      return Sample<T, Stored>(pattern, left.dense<T>(), right.dense<T>(), pool);
    });
  });
}

}  // namespace cuboid
