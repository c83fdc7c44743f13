#include "optimizer/layout/blocking.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr double kMostCellsPerBlock = 1 << 20;
constexpr double kFewestCellsPerBlock = 1 << 17;
constexpr double kManyBlocks = 256;
constexpr double kBlocksPerTile = 8;
constexpr double kCellsPerSparseRow = 128;
// Rows may be shorter, for the sake of a block so narrow that a panel of the dense rows which it
// selects stays in a thread's share of the last-level cache.
constexpr double kFewestCellsPerSparseRow = 32;
constexpr double kCachedColumns = 1 << 14;

uint64_t Side(double length) {
  return static_cast<uint64_t>(std::clamp(length, 1.0, static_cast<double>(kMaxBlockSide)));
}
int64_t PowerOfTwoAbove(double length) { return static_cast<int64_t>(std::bit_ceil(Side(length))); }
int64_t Spanning(int64_t length) { return PowerOfTwoAbove(static_cast<double>(length)); }

double CellsPerBlock(double cells, const PlanContext& context) {
  // Each block costs one thread some microseconds to plan and hand out, while all the others wait.
  const auto threads = static_cast<double>(context.cluster.threads());
  const double for_threads = cells / std::clamp(kManyBlocks, 2 * threads, 4 * threads);
  const double for_memory = context.cluster.tile_memory_bytes() / kBlocksPerTile / sizeof(double);
  return std::min(std::clamp(for_threads, kFewestCellsPerBlock, kMostCellsPerBlock), for_memory);
}

}  // namespace

int64_t PowerOfTwoBelow(double length) {
  return static_cast<int64_t>(std::bit_floor(Side(length)));
}

Blocking DenseBlocking(Shape shape, const PlanContext& context, double shared_cells) {
  if (const auto side = context.settings.block_size) return {*side, *side};
  if (shape.rows < shape.cols)
    return DenseBlocking(shape.Transposed(), context, shared_cells).Transposed();
  const double cells = CellsPerBlock(std::max(shape.area(), shared_cells), context);
  const int64_t cols = std::min(Spanning(shape.cols), PowerOfTwoBelow(std::sqrt(cells)));
  const auto used_cols = static_cast<double>(std::clamp<int64_t>(shape.cols, 1, cols));
  return {std::min(Spanning(shape.rows), PowerOfTwoBelow(cells / used_cols)), cols};
}

Blocking SparseBlocking(Shape shape, double cells, const PlanContext& context) {
  if (const auto side = context.settings.block_size) return {*side, *side};
  if (shape.empty()) return {};
  const double density = std::max(cells, 1.0) / shape.area();
  const double area = CellsPerBlock(cells, context) / density;
  // Wider still if there are too few rows to fill a block otherwise, or if it stays square.
  const double for_rows =
      std::clamp(kCachedColumns, kFewestCellsPerSparseRow / density, kCellsPerSparseRow / density);
  const double width =
      std::max({std::min(for_rows, area), area / static_cast<double>(shape.rows) / 2,
                std::min(std::sqrt(area), kCachedColumns)});
  const int64_t cols = std::min(Spanning(shape.cols), PowerOfTwoAbove(width));
  const auto used_cols = static_cast<double>(std::min(shape.cols, cols));
  return {std::min(Spanning(shape.rows), PowerOfTwoBelow(area / used_cols)), cols};
}

void CheckPieceCount(std::string_view what, Shape shape, double count) {
  constexpr double kMostTiles = 1 << 22;
  if (count <= kMostTiles) return;
  throw Error(
      ErrorCode::kLimit,
      Format("{} ({}) is too large: it would be computed in {:.3g} pieces, and the limit is {}",
             what, FormatShape(shape), count, FormatNumber(kMostTiles)));
}

}  // namespace cuboid
