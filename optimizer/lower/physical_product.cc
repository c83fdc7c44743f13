// How a product is tiled, and how its schedule is chosen by trying the candidates in the simulator.

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/string_format.h"
#include "core/ops/strassen.h"
#include "optimizer/cost/simulator.h"
#include "optimizer/cost/tile_cost.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/methods/product_space.h"

namespace cuboid {
namespace {

using Role = StageInput::Role;

constexpr double kLargestTileBytes = 128 << 20;

int64_t Voxels(int64_t length, int64_t side) { return std::max<int64_t>(1, CeilDiv(length, side)); }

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

// Smaller blocks for a sparse product, until the one where the busiest rows meet the busiest
// columns fits in memory.
Blocking ForTheBusiest(Blocking blocking, const PhysicalProduct& draft, Slots slots,
                       const Cluster& cluster) {
  const Node& product = *draft.planned.node;
  const double limit =
      std::min(kLargestTileBytes * 4, cluster.tile_memory_bytes()) / kBytesPerSparseCell;
  // Without counts the estimate may be far off, so such a product is cut as if it were full.
  const double area = product.shape().area();
  const double cells = area <= kFewestCellsCounted ? area : product.cells;
  if (cells <= limit) return blocking;
  const AxisHistogram rows =
      HistogramOf(draft.left.Locate(slots), &Region::rows, product.shape().rows);
  const AxisHistogram cols =
      HistogramOf(draft.right.Locate(slots), &Region::cols, product.shape().cols);
  while (std::min(cells * rows.Busiest(blocking.rows) * cols.Busiest(blocking.cols),
                  Shape{blocking.rows, blocking.cols}.area()) > std::max(limit, 1.0)) {
    (blocking.rows >= blocking.cols ? blocking.rows : blocking.cols) /= 2;
  }
  return blocking;
}

// What a voxel may take of either operand, so that a few can be streamed at once.
double MostVoxelBytes(const Cluster& cluster) { return cluster.tile_memory_bytes() / 4; }

// Less than `preferred` if a voxel of either operand would be too large to stream, or if CPMM would
// have no task for some worker.
int64_t InnerBlock(int64_t preferred, const PhysicalProduct& draft, const PlanContext& context) {
  const Node& left = *draft.planned.node->operands[0];
  const Node& right = *draft.planned.node->operands[1];
  const auto share = [](int64_t side, int64_t length) {
    return side < length ? static_cast<double>(side) / static_cast<double>(length) : 1;
  };
  const double panel_bytes = std::max(left.bytes() * share(draft.tile.rows, left.shape().rows),
                                      right.bytes() * share(draft.tile.cols, right.shape().cols));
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

// Where the blocks of the left operand should be, or of the right one's transpose.
Placement NeedsOf(const Schedule& schedule, bool left) {
  if (const CommPattern* pattern = schedule.pattern.get()) {
    Placement homes{left ? schedule.rows : schedule.cols, schedule.panels, {}};
    for (int64_t outer = 0; outer < homes.rows.size(); ++outer) {
      for (int64_t n = 0; n < pattern->panels(); ++n)
        homes.owners.push_back(
            schedule.hosts[(left ? pattern->OfLeft(outer, n) : pattern->OfRight(outer, n)).home]);
    }
    return homes;
  }
  Placement placement{left ? schedule.rows : schedule.cols, schedule.inner, {}};
  const int64_t readers = (left ? schedule.cols : schedule.rows).size();
  for (int64_t outer = 0; outer < placement.rows.size(); ++outer) {
    for (int64_t r = 0; r < placement.cols.size(); ++r) {
      const int64_t reader = (outer + r) % readers;
      placement.owners.push_back(left ? schedule.WorkerOf(outer, reader, r)
                                      : schedule.WorkerOf(reader, outer, r));
    }
  }
  return placement;
}

// It lacks its input.
Stage AddUpStage(const PhysicalProduct& draft) {
  const MatrixType& type = draft.planned.node->type;
  return {.description = "sums of the partial products of " + Describe(*draft.planned.node),
          .shape = type.shape,
          .tile = draft.blocking,
          .program = {{AddUpStep{0, type.kind, type.element}}},
          .support = {.everywhere = false, .inputs = {0}}};
}

}  // namespace

MultiplyStep PhysicalProduct::StepFor(int32_t left_input, int32_t right_input) const {
  const Node& product = *planned.node;
  return {left_input,
          right_input,
          product.operands[0]->type.kind,
          product.operands[1]->type.kind,
          product.type.element,
          planned.strassen};
}

Stage ProductStage(const PhysicalProduct& draft) {
  const Node& product = *draft.planned.node;
  const int64_t parts = draft.schedule().split().r;

  return {.description = parts > 1 ? Format("{} partial products of {}", parts, Describe(product))
                                   : Describe(product),
          .shape = product.shape(),
          .tile = draft.tile,
          .program = {{draft.StepFor(0, 1)}, EmitSink{draft.symmetric}},
          .inputs = {{draft.left, Role::kLeft}, {draft.right, Role::kRight}},
          .products = {draft.planned}};
}

std::vector<Stage> MergeStages(const PhysicalProduct& draft) {
  const Schedule& schedule = draft.schedule();
  if (!schedule.merges()) return {};
  const std::vector<Hop> hops = schedule.pattern->Reduction();
  Merge none{schedule, std::vector<int64_t>(schedule.inner.size())};
  std::iota(none.into.begin(), none.into.end(), 0);
  std::vector stages(hops.back().step + 1, AddUpStage(draft));
  for (Stage& stage : stages) stage.merge = none;
  for (const Hop& hop : hops) stages[hop.step].merge->into[hop.from] = hop.to;
  return stages;
}

PhysicalProduct Lowering::ChooseTiling(const NodePtr& product, const PhysicalProduct* sibling) {
  const NodePtr& left = product->operands[0];
  const NodePtr& right = product->operands[1];
  const Shape shape = product->shape();
  const Cluster& cluster = context_.cluster;
  PhysicalProduct draft{.planned = {product}, .left = ViewOf(left), .right = ViewOf(right)};
  const Blocking left_blocks = draft.left.CoarsestBlocking(slots());
  const Blocking right_blocks = draft.right.CoarsestBlocking(slots());
  const bool left_is_larger = left->bytes() >= right->bytes();
  // Voxels follow the blocks of the larger operand, which is then seldom cut inside one.
  int64_t inner = left_is_larger ? left_blocks.cols : right_blocks.rows;

  Blocking& blocking = draft.blocking;
  blocking = product->sparse() ? SparseBlocking(shape, product->cells, context_)
                               : DenseProductBlocking(*product, context_);
  draft.tile = blocking;
  if (!context_.settings.block_size) {
    if (product->sparse()) blocking = ForTheBusiest(blocking, draft, slots(), cluster);
    // No tile should lie across a cut in the larger operand.
    if (cluster.size() > 1 && left_is_larger)
      blocking.rows = draft.left.Where(slots(), cluster).rows.Align(blocking.rows);
    if (cluster.size() > 1 && !left_is_larger)
      blocking.cols = draft.right.Where(slots(), cluster).cols.Align(blocking.cols);
    if (sibling != nullptr && !left->sparse() && !right->sparse()) blocking = sibling->tile;
    const auto fit = [&](Blocking voxel, const View& operand) {
      return FitTile(voxel, operand, slots(), MostVoxelBytes(cluster));
    };
    const Blocking of_left = fit({blocking.rows, inner}, draft.left);
    const Blocking of_right = fit({of_left.cols, blocking.cols}, draft.right);
    blocking = {of_left.rows, of_right.cols};
    inner = of_right.rows;
    draft.tile = blocking;
    if (!product->sparse() && left->sparse() && draft.left.is_transposed())
      Widen(draft.tile, &Blocking::rows, left_blocks.rows, *product, cluster);
    if (!product->sparse() && right->sparse() && !draft.right.is_transposed())
      Widen(draft.tile, &Blocking::cols, right_blocks.cols, *product, cluster);
  }
  // Half of the tiles are spared only if the result is stored, which a huge one need not be.
  const bool one_tile = shape.rows <= blocking.rows && shape.cols <= blocking.cols;
  draft.symmetric =
      product->As<op::Product>()->symmetric && !one_tile &&
      (stored_.contains(product.get()) || product->bytes() <= cluster.total_memory_bytes() / 4);
  if (draft.symmetric) {
    const int64_t side = std::min(blocking.rows, blocking.cols);
    draft.tile = blocking = {side, side};
  }

  draft.planned.strassen = context_.settings.strassen && !left->sparse() && !right->sparse() &&
                           !draft.symmetric &&
                           StrassenApplies(shape, left->shape().cols, kCpuStrassenCutoff);
  if (draft.planned.strassen) draft.tile = ForStrassen(draft.tile, *product, cluster);

  draft.planned.inner_block =
      context_.settings.block_size.value_or(InnerBlock(inner, draft, context_));
  draft.planned.size = {Voxels(shape.rows, draft.tile.rows),
                        Voxels(shape.cols, draft.tile.cols),
                        Voxels(left->shape().cols, draft.planned.inner_block),
                        left->bytes(),
                        right->bytes(),
                        product->bytes()};
  if (!product->sparse())
    CheckPieceCount(Describe(*product), shape,
                    Shape{draft.planned.size.i, draft.planned.size.j}.area());
  return draft;
}

ProductSpace Lowering::SpaceOf(const PhysicalProduct& draft) const {
  const auto& operands = draft.planned.node->operands;
  return {{draft.left, operands[0]->type.kind},
          {draft.right, operands[1]->type.kind},
          draft.planned.size,
          draft.tile,
          draft.planned.inner_block,
          draft.symmetric,
          slots(),
          context_.cluster};
}

const PhysicalProduct& Lowering::Draft(const NodePtr& product, const PhysicalProduct* sibling) {
  if (const auto done = drafts_.find(product.get()); done != drafts_.end()) return done->second;
  PhysicalProduct draft = ChooseTiling(product, sibling);
  std::optional<Schedule> favourite;
  if (sibling != nullptr && sibling->tile == draft.tile && !sibling->schedule().pattern) {
    favourite = sibling->schedule();
    favourite->inner = Cuts::None(draft.left.shape.cols);
  }
  draft.planned.choice =
      ChooseMultiply(SpaceOf(draft), context_.settings, favourite,
                     [&](const Schedule& schedule) { return PriceOf(draft, schedule); });
  for (Stage& stage : PlaceForConsumer(draft)) {
    EstimateStage(stage, plan_.slots, context_.cluster);
    const size_t index = unplaced_.extract(stage.output).mapped();
    plan_.stages[index] = std::move(stage);
  }
  return drafts_[product.get()] = std::move(draft);
}

std::vector<Stage> Lowering::PlaceForConsumer(const PhysicalProduct& draft) const {
  std::vector<Stage> stages;
  for (const bool left : {true, false}) {
    const View& view = left ? draft.left : draft.right;
    if (!view.IsWhole(slots()) || !unplaced_.contains(view.parts[0].slot)) continue;
    if (!stages.empty() && stages[0].output == view.parts[0].slot) continue;
    Stage& stage = stages.emplace_back(plan_.stages[unplaced_.at(view.parts[0].slot)]);
    stage.home = NeedsOf(draft.schedule(), left);
    if (view.is_transposed() == left) stage.home = stage.home.Transposed();
  }
  return stages;
}

Price Lowering::PriceOf(PhysicalProduct draft, const Schedule& schedule) const {
  context_.cancellation();
  draft.planned.choice.schedule = schedule;
  const MatrixType& type = draft.planned.node->type;
  std::vector<Slot> slots = plan_.slots;
  const auto add_slot = [&] {
    slots.push_back({.type = type, .blocking = draft.blocking});
    return static_cast<SlotId>(slots.size() - 1);
  };
  std::vector<Stage> stages = PlaceForConsumer(draft);
  stages.emplace_back(ProductStage(draft)).output = add_slot();
  std::vector<Stage> sums = MergeStages(draft);
  if (sums.empty() && schedule.split().r > 1) {
    sums.emplace_back(AddUpStage(draft)).home =
        PlaceNew({type.shape, draft.blocking}, {.cluster = context_.cluster});
  }
  for (Stage& stage : sums) {
    stage.inputs = {{View::Of(stages.back().output, type.shape)}};
    stages.emplace_back(std::move(stage)).output = add_slot();
  }
  Price price;
  for (Stage& stage : stages) {
    stage.device = context_.settings.device;
    EstimateStage(stage, slots, context_.cluster);
    price.cost.Append(stage.estimate.cost);
    price.fits = price.fits && Fits(stage.estimate, context_.cluster);
    for (const auto& [worker, footprint] : stage.estimate.workers)
      price.least_bytes = std::max(price.least_bytes, footprint.least_bytes);
  }
  return price;
}

}  // namespace cuboid
