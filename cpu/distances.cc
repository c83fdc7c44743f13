#include "cpu/distances.h"

#include <array>
#include <cmath>
#include <numeric>

#include "cpu/pattern.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

double ScaledSquare(double a, double b, double scale) {
  const double difference = (a - b) * scale;
  return difference * difference;
}

template <typename T>
double SquaredDistance(const DenseView<const T>& left, int64_t i, const DenseView<const T>& right,
                       int64_t j, double scale) {
  const T* a = left.Row(i);
  const T* b = right.Row(j);
  std::array<double, 4> sums{};  // several, so that additions need not wait for each other
  int64_t k = 0;
  for (; k + std::ssize(sums) <= left.cols; k += std::ssize(sums)) {
    for (int64_t n = 0; n < std::ssize(sums); ++n)
      sums[n] += ScaledSquare(a[k + n], b[k + n], scale);
  }
  for (; k < left.cols; ++k) sums[0] += ScaledSquare(a[k], b[k], scale);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <typename T>
double SquaredDistance(const SparseView<T>& left, int64_t i, const SparseView<T>& right, int64_t j,
                       double scale) {
  auto [a, a_end] = CellsOfRow(left, i);
  auto [b, b_end] = CellsOfRow(right, j);
  double sum = 0;
  while (a < a_end || b < b_end) {
    const int64_t a_col = a < a_end ? left.columns[a] : kMaxBlockSide;
    const int64_t b_col = b < b_end ? right.columns[b] : kMaxBlockSide;
    sum += ScaledSquare(a_col <= b_col ? left.values[a++] : 0,
                        b_col <= a_col ? right.values[b++] : 0, scale);
  }
  return sum;
}

// It is right even if the squares overflow or vanish.
double DistanceBetween(const auto& left, int64_t i, const auto& right, int64_t j) {
  const double sum = SquaredDistance(left, i, right, j, 1);
  if (sum > 0x1p-900 && std::isfinite(sum)) return std::sqrt(sum);
  const double scale = sum < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(SquaredDistance(left, i, right, j, scale)) / scale;
}

template <typename T>
void FillWithDistances(const auto& left, const auto& right, const Block& out, const Team& team) {
  T* values = out.mutable_values<T>().data();
  if (out.kind() == Kind::kDense) {
    const auto [rows, cols] = out.shape();
    for (int64_t i = 0; i < rows; ++i) {
      team.CheckCancelled();
      for (int64_t j = 0; j < cols; ++j)
        *values++ = static_cast<T>(DistanceBetween(left, i, right, j));
    }
    return;
  }
  const SparseView<T> cells = out.sparse<T>();
  for (int64_t listed = 0; listed < cells.listed_rows; ++listed) {
    team.CheckCancelled();
    for (int64_t n = cells.offsets[listed]; n < cells.offsets[listed + 1]; ++n)
      values[n] =
          static_cast<T>(DistanceBetween(left, cells.RowId(listed), right, cells.columns[n]));
  }
}

}  // namespace

Block RowDistances(const Block& left, const Block& right, const std::optional<Block>& pattern,
                   const Team& team) {
  MemoryPool& pool = team.pool();
  Block out = pattern ? Block::WithCellsOf(*pattern, left.type(), pool)
                      : Block::Dense({left.shape().rows, right.shape().rows}, left.type(), pool);
  WithElement(left.type(), [&]<typename T>() {
    if (left.kind() == Kind::kDense) {
      FillWithDistances<T>(left.dense<T>(), right.dense<T>(), out, team);
    } else {
      FillWithDistances<T>(left.sparse<T>(), right.sparse<T>(), out, team);
    }
  });
  return out;
}

}  // namespace cuboid
