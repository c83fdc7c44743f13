#include "optimizer/lower/product_tiling.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/ops/strassen.h"
#include "core/task/product_model.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"

namespace cuboid {
namespace {

constexpr double kLargestTileBytes = 128 << 20;

int64_t Voxels(int64_t length, int64_t side) { return std::max<int64_t>(1, CeilDiv(length, side)); }

double ThreadsPerWorker(const Cluster& cluster) {
  return static_cast<double>(cluster.threads()) / static_cast<double>(cluster.size());
}

// BLAS copies both operands for each tile. Threads share a long common dimension in rounds, so its
// product needs no more tiles than if it were as large as an operand. A forced method may.
Blocking DenseProductBlocking(const Node& product, const PlanContext& context) {
  constexpr int64_t kLong = 8;
  const Node& left = *product.operands[0];
  const Node& right = *product.operands[1];
  const Shape shape = product.shape();
  const auto& settings = context.settings;
  const bool free_to_choose =
      settings.method == MultiplyMethod::kAuto && !settings.split && !settings.papers_cost_model;
  const bool in_rounds = free_to_choose && !left.sparse() && !right.sparse() &&
                         left.shape().cols / kLong >= std::max(shape.rows, shape.cols);
  return DenseBlocking(shape, context, in_rounds ? std::min(left.cells, right.cells) : 0);
}

// Doubles one side of a product's tile towards a sparse operand's block, as far as memory allows.
// The kernels live on long sparse rows, and would find only a few cells in a narrow window.
void Widen(Blocking& tile, int64_t Blocking::* side, int64_t wanted, const Node& product,
           const Cluster& cluster) {
  const double limit = std::min(kLargestTileBytes, cluster.tile_memory_bytes() / 4);
  while (tile.*side < wanted) {
    Blocking wider = tile;
    wider.*side *= 2;
    const double cells = wider.Cells(0, 0, product.shape()).shape().area();
    if (cells * static_cast<double>(SizeOf(product.type.element)) > limit) return;
    tile = wider;
  }
}

// V @ H.T reads all of H for each tile. If that comes from memory and not from the cache, tiles are
// as tall as V's blocks, so that each of H's columns serves more cells.
void Lengthen(Blocking& tile, int64_t Blocking::* side, int64_t wanted, const Node& dense,
              const Node& product, const Cluster& cluster) {
  constexpr double kCachedBytes = 64 << 20;
  constexpr int64_t kTilesPerThread = 8;
  if (dense.sparse() || dense.bytes() <= kCachedBytes) return;
  const int64_t length = side == &Blocking::rows ? product.shape().rows : product.shape().cols;
  const int64_t shared = PowerOfTwoBelow(Real(length / (kTilesPerThread * cluster.threads())));
  Widen(tile, side, std::min(wanted, shared), product, cluster);
}

// The time of one worker's part of a product with tiles of this shape, in the work of one thread.
// Where the tiles are fewer than the threads, each thread has a sum of its own to fill and to add.
double WorkPerThread(const PhysicalProduct& physical, Blocking tile, const Cluster& cluster) {
  const Node& product = *physical.planned.node;
  const Node& left = *product.operands[0];
  const Node& right = *product.operands[1];
  const Shape shape = tile.Cells(0, 0, product.shape()).shape();
  const double tiles = tile.Covering(Region::Of(product.shape())).shape().area();
  const double threads = ThreadsPerWorker(cluster);
  const double sums = std::ceil(threads / tiles);
  const int64_t depth = CeilDiv(left.shape().cols, cluster.size() * std::llround(sums));
  const auto part = [](const Node& operand, const View& view, Shape window) {
    const double share = window.area() / operand.shape().area();
    return InputSize{window, share * operand.cells, share * operand.bytes(), false,
                     view.is_transposed()};
  };
  TileModel model;
  const BlockEstimate sum =
      ModelProduct(physical.StepFor(0, 1), part(left, physical.left, {shape.rows, depth}),
                   part(right, physical.right, {depth, shape.cols}), shape, model);
  return model.cost.work * tiles * sums / threads +
         2 * std::log2(sums) * sum.bytes() * kWorkPerByte;
}

// W.T @ V has few tiles, each as long as V's rows. Threads can share one only with a copy of it
// each. Cutting it along the `dense` operand's side needs no copy, but has V read more often.
void Narrow(PhysicalProduct& physical, int64_t Blocking::* dense, int64_t Blocking::* sparse,
            const Cluster& cluster) {
  constexpr int64_t kNarrowest = 8;
  constexpr double kClearlyLess = 0.85;
  if (physical.planned.node->operands[0]->shape().empty() || physical.planned.node->shape().empty())
    return;
  double least = kClearlyLess * WorkPerThread(physical, physical.tile, cluster);
  for (Blocking tile = physical.tile, blocks = physical.blocking; tile.*dense > kNarrowest;) {
    blocks.*dense = tile.*dense /= 2;
    blocks.*sparse = std::min(2 * (blocks.*sparse), tile.*sparse);
    const double work = WorkPerThread(physical, tile, cluster);
    if (work >= least) continue;
    least = work;
    physical.tile = tile;
    physical.blocking = blocks;
  }
}

// A result that is one block may still take long enough to be worth several threads.
Blocking ForIdleThreads(const PhysicalProduct& physical, int64_t inner_block,
                        const Cluster& cluster) {
  constexpr double kLeastWorkPerTile = 1e7;
  const Node& product = *physical.planned.node;
  const auto rounds = static_cast<double>(Voxels(product.operands[0]->shape().cols, inner_block));
  const double work = ModelWhole(physical).work;
  for (Blocking tile = physical.tile;;) {
    const double tiles = tile.Covering(Region::Of(product.shape())).shape().area();
    if (tiles * rounds >= ThreadsPerWorker(cluster) || work < 2 * tiles * kLeastWorkPerTile ||
        std::max(tile.rows, tile.cols) < 256)
      return tile;
    (tile.rows >= tile.cols ? tile.rows : tile.cols) /= 2;
  }
}

// Smaller blocks for a sparse product, until the one where the busiest rows meet the busiest
// columns fits in memory.
Blocking ForTheBusiest(Blocking blocking, const PhysicalProduct& physical, Slots slots,
                       const Cluster& cluster) {
  const Node& product = *physical.planned.node;
  const double limit =
      std::min(kLargestTileBytes * 4, cluster.tile_memory_bytes()) / kBytesPerSparseCell;
  // Without counts the estimate may be far off, so such a product is cut as if it were full.
  const double area = product.shape().area();
  const double cells = area <= kFewestCellsCounted ? area : product.cells;
  if (cells <= limit) return blocking;
  const AxisHistogram rows =
      HistogramOf(physical.left.Locate(slots), &Region::rows, product.shape().rows);
  const AxisHistogram cols =
      HistogramOf(physical.right.Locate(slots), &Region::cols, product.shape().cols);
  while (std::min(cells * rows.Busiest(blocking.rows) * cols.Busiest(blocking.cols),
                  Shape{blocking.rows, blocking.cols}.area()) > std::max(limit, 1.0)) {
    (blocking.rows >= blocking.cols ? blocking.rows : blocking.cols) /= 2;
  }
  return blocking;
}

// A few sums of the rows of a large sparse matrix read each of its cells about once. To copy it
// into bands would cost more than the sums, so the tiles follow its blocks. Empty for other
// products.
std::optional<Blocking> ForFewRows(const PhysicalProduct& physical, Blocking right_blocks) {
  constexpr double kMostFlopsPerCell = 4;
  constexpr double kLargestTileCells = 1 << 21;
  const Node& product = *physical.planned.node;
  const double cells = product.operands[1]->cells;
  const Shape shape = product.shape();
  if (!product.sparse() || shape.empty() || physical.right.is_transposed() ||
      shape.area() > cells || ProductFlops(product) > kMostFlopsPerCell * cells)
    return std::nullopt;
  const Blocking tile{PowerOfTwoAtLeast(shape.rows), right_blocks.cols};
  return tile.Cells(0, 0, shape).shape().area() <= kLargestTileCells ? std::optional(tile)
                                                                     : std::nullopt;
}

// Each round makes a sparse sum that must be merged, so there are no more than the threads need.
int64_t LongestRound(const Node& product, Blocking tile, const Cluster& cluster) {
  const int64_t rounds = CeilDiv(cluster.threads(), Voxels(product.shape().cols, tile.cols));
  const int64_t length =
      std::clamp<int64_t>(CeilDiv(product.operands[0]->shape().cols, rounds), 2, kMaxBlockSide);
  return rounds == 1 ? PowerOfTwoAtLeast(length) : PowerOfTwoBelow(Real(length) / 2);
}

// What a voxel may take of either operand, so that a few can be streamed at once.
double MostVoxelBytes(const Cluster& cluster) { return cluster.tile_memory_bytes() / 4; }

// Less than `preferred` if a voxel of either operand would be too large to stream, or if CPMM would
// have no task for some worker.
int64_t InnerBlock(int64_t preferred, const PhysicalProduct& physical, const PlanContext& context) {
  const Node& left = *physical.planned.node->operands[0];
  const Node& right = *physical.planned.node->operands[1];
  const auto share = [](int64_t side, int64_t length) {
    return side < length ? static_cast<double>(side) / static_cast<double>(length) : 1;
  };
  const double panel_bytes =
      std::max(left.bytes() * share(physical.tile.rows, left.shape().rows),
               right.bytes() * share(physical.tile.cols, right.shape().cols));
  const int64_t length = left.shape().cols;
  const int64_t least_voxels =
      context.settings.method == MultiplyMethod::kCpmm ? context.cluster.size() : 1;
  int64_t side = preferred;
  while (side > 1 && (panel_bytes * share(side, length) > MostVoxelBytes(context.cluster) ||
                      Voxels(length, side) < least_voxels))
    side /= 2;
  return side;
}

// If each tile in turn goes to the thread that is free first. Many tiles even out.
double BusiestThreadsCells(Blocking tile, Shape shape, int64_t threads) {
  constexpr double kManyPerThread = 16;
  const Shape grid = tile.Covering(Region::Of(shape)).shape();
  if (grid.area() >= kManyPerThread * static_cast<double>(threads))
    return shape.area() / static_cast<double>(threads);
  std::vector<double> cells(threads);
  for (int64_t i = 0; i < grid.rows; ++i) {
    for (int64_t j = 0; j < grid.cols; ++j)
      *std::ranges::min_element(cells) += tile.Cells(i, j, shape).shape().area();
  }
  return std::ranges::max(cells);
}

// Strassen's algorithm lives on long sides. So its tiles are a few even runs of blocks: as few as
// fit in memory, and leave no thread idle for long.
Blocking ForStrassen(Blocking blocks, const Node& product, const Cluster& cluster) {
  constexpr int64_t kLongestSide = 4 * kCpuStrassenCutoff;  // a tile cannot be cancelled
  constexpr double kMostImbalance = 1.125;
  const Shape shape = product.shape();
  const auto side = [](int64_t length, int64_t parts, int64_t block) {
    return CeilDiv(length, parts * block) * block;
  };
  Shape parts{CeilDiv(shape.rows, kLongestSide), CeilDiv(shape.cols, kLongestSide)};
  while (true) {
    const Blocking tile{side(shape.rows, parts.rows, blocks.rows),
                        side(shape.cols, parts.cols, blocks.cols)};
    if (std::min(tile.rows, tile.cols) <= kCpuStrassenCutoff || tile == blocks) return blocks;
    const double cells = tile.Cells(0, 0, shape).shape().area();
    const double bytes =
        kStrassenCopies * cells * static_cast<double>(SizeOf(product.type.element));
    const auto threads = static_cast<double>(cluster.threads());
    if (bytes <= cluster.tile_memory_bytes() &&
        BusiestThreadsCells(tile, shape, cluster.threads()) <=
            kMostImbalance * shape.area() / threads)
      return tile;
    const bool cut_rows =
        tile.cols == blocks.cols || (tile.rows >= tile.cols && tile.rows > blocks.rows);
    ++(cut_rows ? parts.rows : parts.cols);
  }
}

// Stretches the tile along a sparse operand's blocks.
void SuitSparseOperands(PhysicalProduct& physical, Blocking left_blocks, Blocking right_blocks,
                        const PhysicalProduct* sibling, const Cluster& cluster) {
  const NodePtr& product = physical.planned.node;
  const NodePtr& left = product->operands[0];
  const NodePtr& right = product->operands[1];
  if (!product->sparse() && left->sparse() && physical.left.is_transposed()) {
    Widen(physical.tile, &Blocking::rows, left_blocks.rows, *product, cluster);
    Narrow(physical, &Blocking::cols, &Blocking::rows, cluster);
  }
  if (!product->sparse() && right->sparse() && !physical.right.is_transposed()) {
    Widen(physical.tile, &Blocking::cols, right_blocks.cols, *product, cluster);
    Narrow(physical, &Blocking::rows, &Blocking::cols, cluster);
  }
  // A sibling's tile is what lets both be steps of one stage.
  if (left->sparse() && !physical.left.is_transposed()) {
    Lengthen(physical.tile, &Blocking::rows,
             sibling != nullptr ? sibling->tile.rows : left_blocks.rows, *right, *product, cluster);
  }
  if (right->sparse() && physical.right.is_transposed()) {
    Lengthen(physical.tile, &Blocking::cols,
             sibling != nullptr ? sibling->tile.cols : right_blocks.cols, *left, *product, cluster);
  }
}

}  // namespace

PhysicalProduct ChooseTiling(const NodePtr& product, View left_view, View right_view,
                             const PhysicalProduct* sibling, bool is_stored, Slots slots,
                             const PlanContext& context) {
  const NodePtr& left = product->operands[0];
  const NodePtr& right = product->operands[1];
  const Shape shape = product->shape();
  const Cluster& cluster = context.cluster;
  PhysicalProduct physical{
      .planned = {product}, .left = std::move(left_view), .right = std::move(right_view)};
  const Blocking left_blocks = physical.left.CoarsestBlocking(slots);
  const Blocking right_blocks = physical.right.CoarsestBlocking(slots);
  const bool left_is_larger = left->bytes() >= right->bytes();
  // Voxels follow the blocks of the larger operand, which is then seldom cut inside one.
  int64_t inner = left_is_larger ? left_blocks.cols : right_blocks.rows;

  Blocking& blocking = physical.blocking;
  blocking = product->sparse() ? SparseBlocking(shape, product->cells, context)
                               : DenseProductBlocking(*product, context);
  physical.tile = blocking;
  if (!context.settings.block_size) {
    if (const auto in_place = left_is_larger ? std::nullopt : ForFewRows(physical, right_blocks)) {
      blocking = *in_place;
      if (cluster.size() == 1) inner = std::max(inner, LongestRound(*product, blocking, cluster));
    }
    if (product->sparse()) blocking = ForTheBusiest(blocking, physical, slots, cluster);
    // No tile should lie across a cut in the larger operand.
    if (cluster.size() > 1 && left_is_larger)
      blocking.rows = physical.left.Where(slots, cluster).rows.Align(blocking.rows);
    if (cluster.size() > 1 && !left_is_larger)
      blocking.cols = physical.right.Where(slots, cluster).cols.Align(blocking.cols);
    if (sibling != nullptr && !left->sparse() && !right->sparse()) blocking = sibling->tile;
    const auto fit = [&](Blocking voxel, const View& operand) {
      return FitTile(voxel, operand, slots, MostVoxelBytes(cluster));
    };
    const Blocking of_left = fit({blocking.rows, inner}, physical.left);
    const Blocking of_right = fit({of_left.cols, blocking.cols}, physical.right);
    blocking = {of_left.rows, of_right.cols};
    inner = of_right.rows;
    physical.tile = blocking;
    SuitSparseOperands(physical, left_blocks, right_blocks, sibling, cluster);
    if (sibling == nullptr && physical.tile == blocking && !product->sparse())
      physical.tile = blocking = ForIdleThreads(physical, inner, cluster);
  }
  // Half of the tiles are spared only if the result is stored, which a huge one need not be.
  const bool one_tile = shape.rows <= blocking.rows && shape.cols <= blocking.cols;
  physical.symmetric = product->As<op::Product>()->symmetric && !one_tile &&
                       (is_stored || product->bytes() <= cluster.total_memory_bytes() / 4);
  if (physical.symmetric) {
    const int64_t side = std::min(blocking.rows, blocking.cols);
    physical.tile = blocking = {side, side};
  }

  physical.planned.strassen = context.settings.strassen && !left->sparse() && !right->sparse() &&
                              !physical.symmetric &&
                              StrassenApplies(shape, left->shape().cols, kCpuStrassenCutoff);
  if (physical.planned.strassen) physical.tile = ForStrassen(physical.tile, *product, cluster);

  physical.planned.inner_block =
      context.settings.block_size.value_or(InnerBlock(inner, physical, context));
  physical.planned.size = {Voxels(shape.rows, physical.tile.rows),
                           Voxels(shape.cols, physical.tile.cols),
                           Voxels(left->shape().cols, physical.planned.inner_block),
                           left->bytes(),
                           right->bytes(),
                           product->bytes()};
  if (!product->sparse())
    CheckPieceCount(Describe(*product), shape,
                    Shape{physical.planned.size.i, physical.planned.size.j}.area());
  return physical;
}

}  // namespace cuboid
