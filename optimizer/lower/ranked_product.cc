// topk(A @ B + column + row): one kernel multiplies and ranks, so a tile takes no memory for its
// cells. Tiles are therefore as wide as the operands allow, and a row keeps its bar all along them.

#include <algorithm>
#include <cmath>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"

namespace cuboid {
namespace {

// A product, with a column, a row or their sum added or subtracted. The kernel adds the two first,
// so it would round unlike a formula that adds one after the other.
struct ShiftedProduct {
  struct Term {
    NodePtr node;
    bool subtracted = false;
  };

  bool IsSymmetric() const {
    const bool terms_match = column.node && row.node ? AreTransposes(*column.node, *row.node) &&
                                                           column.subtracted == row.subtracted
                                                     : column.node == row.node;
    return terms_match && product->As<op::Product>()->symmetric;
  }

  // Takes in the terms of a sum of this shape, and tells whether they all have a place.
  bool Collect(const NodePtr& node, bool subtracted, Shape shape, int levels) {
    if (node->shape() != shape) {
      Term& term = node->shape().cols == 1 ? column : row;
      if (term.node || node->shape() == Shape{1, 1}) return false;
      term = {node, subtracted};
      return true;
    }
    if (node->As<op::Product>() != nullptr)
      return levels > 0 && !subtracted && !std::exchange(product, node);
    const bool subtracts = node->Applies(CellOp::kSubtract);
    return levels > 0 && (subtracts || node->Applies(CellOp::kAdd)) &&
           Collect(node->operands[0], subtracted, shape, levels - 1) &&
           Collect(node->operands[1], subtracted != subtracts, shape, levels - 1);
  }

  NodePtr product;
  Term column, row;
};

std::optional<ShiftedProduct> RankableProductIn(const Node& top) {
  constexpr int64_t kFewestRows = 16;  // fill the lanes of a patch
  // Beyond it ranking is a small part of the time, and a float32 sum needs runs.
  constexpr int64_t kLongestDenseInner = 1024;
  const Node& ranked = *top.operands[0];
  const Ranking& ranking = top.As<op::Top>()->ranking;
  ShiftedProduct sum;
  if (ranked.sparse() || ranked.shape().rows < kFewestRows || ranked.shape().cols < 2 ||
      ranking != Ranking{ranking.count} || ranking.count == 0 ||
      !sum.Collect(top.operands[0], /*subtracted=*/false, ranked.shape(), /*levels=*/2) ||
      !sum.product || sum.product->type.element != ranked.type.element)
    return std::nullopt;
  const Node& left = *sum.product->operands[0];
  const int64_t inner = left.shape().cols;
  const bool has_kernel =
      left.sparse() ? inner <= kMaxBlockSide
                    : inner <= kLongestDenseInner && ranking.count <= RankProductStep::kMostKept;
  if (inner == 0 || !has_kernel || left.sparse() != sum.product->operands[1]->sparse())
    return std::nullopt;
  return sum;
}

// Whether a tile can hold a row of the side's blocks. A dense product has another good plan, and so
// must leave room for all threads.
bool CanHoldWholeRows(const View& side, Kind kind, Slots slots, const Cluster& cluster) {
  const double bytes =
      kind == Kind::kDense ? cluster.tile_memory_bytes() : cluster.stage_memory_bytes();
  const Blocking band{side.CoarsestBlocking(slots).rows, kMaxAxisLength};
  return FullestTileBytes(side.Locate(slots), band) <= bytes / 4;
}

// The largest tile whose inputs and best cells fit in memory. The first two inputs are its sides.
Blocking LargestRankedTile(const Stage& stage, int64_t count, Slots slots,
                           const PlanContext& context) {
  if (const auto side = context.settings.block_size) return {*side, *side};
  const double bytes = context.cluster.tile_memory_bytes() / 4;
  const double row_bytes = Real(std::min(count, stage.shape.cols)) * kBytesPerSparseCell;
  Blocking tile{std::min(MostWholeRows(stage.inputs[0].view, slots, bytes),
                         PowerOfTwoBelow(2 * bytes / row_bytes)),
                std::min(MostWholeRows(stage.inputs[1].view, slots, bytes),
                         PowerOfTwoBelow(bytes / sizeof(double)))};
  for (const StageInput& input : stage.inputs) {
    if (input.role == StageInput::Role::kTile) tile = FitTile(tile, input.view, slots, bytes);
  }
  return tile;
}

// Shorter tiles cost little, and narrower ones a new bar for each row.
Blocking SharedAmongThreads(Blocking tile, Shape shape, int64_t threads) {
  constexpr Blocking kSmallest{512, 4096};
  const auto count = [&] { return tile.Covering(Region::Of(shape)).shape().area(); };
  while (tile.rows > kSmallest.rows && count() < 4 * Real(threads)) tile.rows /= 2;
  while (tile.cols > kSmallest.cols && count() < Real(threads)) tile.cols /= 2;
  return tile;
}

// Square tiles of whole `blocks`, as few as the workers need: threads share a tile. None if they
// would be too small for that, or so many that their candidates outgrow the memory.
std::optional<Blocking> MirroredTile(Blocking largest, int64_t block, const Node& top,
                                     const PlanContext& context) {
  constexpr int64_t kRowsPerThread = 1024;
  const Cluster& cluster = context.cluster;
  const int64_t length = top.shape().rows;
  const int64_t side =
      std::min({largest.rows, largest.cols, CeilDiv(length, cluster.size() * block) * block});
  const bool busy =
      context.settings.block_size || side * cluster.size() >= kRowsPerThread * cluster.threads();
  const double candidate_bytes = 2 * top.bytes() * Real(CeilDiv(length, side));
  if (!busy || candidate_bytes > cluster.total_memory_bytes() / 4) return std::nullopt;
  return Blocking{side, side};
}

// Gives each tile to the worker that would finish it first, the costliest tiles first.
Placement DealtOut(const Stage& stage, const Cluster& cluster) {
  if (cluster.size() == 1) return {.owners = {cluster.workers.front().id}};
  const Shape grid = stage.tile.Covering(Region::Of(stage.shape)).shape();
  CheckPieceCount(stage.description, stage.shape, grid.area());
  const auto cuts = [](int64_t length, int64_t side) {
    Cuts every{{0}};
    while (every.at.back() < length) every.at.push_back(std::min(length, every.at.back() + side));
    return every;
  };
  Placement home{cuts(stage.shape.rows, stage.tile.rows), cuts(stage.shape.cols, stage.tile.cols),
                 std::vector<WorkerId>(grid.rows * grid.cols)};
  const bool mirrors = Mirrors(stage.program);
  std::vector<std::pair<double, int64_t>> tiles;  // minus the work, and the place among the owners
  for (int64_t i = 0; i < grid.rows; ++i) {
    for (int64_t j = mirrors ? i : 0; j < grid.cols; ++j) {
      const double area = stage.tile.Cells(i, j, stage.shape).shape().area();
      tiles.emplace_back(mirrors && i == j ? -area / 2 : -area, i * grid.cols + j);
    }
  }
  std::ranges::sort(tiles);
  const std::vector<double> shares = cluster.shares();
  std::vector<double> loads(shares.size());
  for (const auto& [minus_work, place] : tiles) {
    const double work = -minus_work;
    const auto end_on = [&](size_t n) { return loads[n] + work / shares[n]; };
    size_t first = 0;
    for (size_t n = 1; n < loads.size(); ++n) first = end_on(n) < end_on(first) ? n : first;
    loads[first] = end_on(first);
    home.owners[place] = cluster.workers[first].id;
  }
  return home;
}

// Tiles stay with the rows of the left side, if the workers share those.
void PlaceRankedTiles(Stage& stage, Slots slots, const PlanContext& context) {
  const Placement left = stage.inputs[0].view.Where(slots, context.cluster);
  const bool follows = !Mirrors(stage.program) && left.is_cut() && left.cols.size() == 1 &&
                       left.rows.size() >= context.cluster.size();
  if (follows && !context.settings.block_size) stage.tile.rows = left.rows.Align(stage.tile.rows);
  stage.home = follows ? Placement{left.rows, Cuts::None(stage.shape.cols), left.owners}
                       : DealtOut(stage, context.cluster);
}

// Sets the stage's tiles, sink and home, and gives the blocks of its result.
Blocking LayOutRanking(Stage& stage, const Node& top, Slots slots, const PlanContext& context) {
  auto& step = std::get<RankProductStep>(stage.program.steps.front());
  const Blocking largest = LargestRankedTile(stage, step.count, slots, context);
  const Blocking usual = SparseBlocking(stage.shape, top.cells, context);
  // Fine enough for even tiles.
  const int64_t block = context.settings.block_size.value_or(
      std::min({usual.rows, largest.rows, largest.cols,
                PowerOfTwoBelow(Real(stage.shape.rows) / Real(8 * context.cluster.size()))}));
  const std::optional<Blocking> mirrored =
      step.symmetric ? MirroredTile(largest, block, top, context) : std::nullopt;
  step.symmetric = mirrored.has_value();
  stage.tile = mirrored.value_or(Blocking{std::min(largest.rows, usual.rows), largest.cols});
  if (!mirrored && !context.settings.block_size)
    stage.tile = SharedAmongThreads(stage.tile, stage.shape, context.cluster.threads());
  const bool whole_rows = stage.tile.cols >= stage.shape.cols;
  stage.program.sink = whole_rows || mirrored ? Sink(EmitSink{.mirror = !whole_rows})
                                              : TopSink{{step.count}, stage.shape.cols};
  PlaceRankedTiles(stage, slots, context);
  if (!whole_rows)
    return mirrored ? Blocking{block, block} : Blocking{stage.tile.rows, kMaxBlockSide};
  return {mirrored ? std::min(usual.rows, largest.rows) : stage.tile.rows,
          std::min(usual.cols, largest.cols)};
}

}  // namespace

std::optional<Lowering::RankedProduct> Lowering::RankInProduct(const NodePtr& top) {
  using Role = StageInput::Role;
  if (ranked_products_.contains(top.get())) return ranked_products_[top.get()];
  const std::optional<ShiftedProduct> sum = RankableProductIn(*top);
  if (!sum || IsStored(*top->operands[0]) || IsStored(*sum->product)) return std::nullopt;
  // Any other way stores a sparse product, which may be nearly full.
  if (!(sum->product->sparse() ? context_.settings.optimize : MayFuseProducts()))
    return std::nullopt;

  const std::vector<NodePtr>& sides = sum->product->operands;
  const View left = CompactViewOf(sides[0]);
  const View right = CompactViewOf(sides[1]).Transposed();
  for (const View* side : {&left, &right}) {
    if (!CanHoldWholeRows(*side, sides[0]->type.kind, plan_.slots(), context_.cluster))
      return std::nullopt;
  }

  Stage stage{.description = Describe(*top), .shape = top->shape()};
  const auto add_input = [&](View view, Role role) {
    stage.inputs.push_back({std::move(view), role});
    return static_cast<int32_t>(stage.inputs.size() - 1);
  };
  const auto add_term = [&](const ShiftedProduct::Term& term) {
    if (!term.node) return kNoInput;
    const NodePtr added =
        term.subtracted ? made_.emplace_back(RebuildCell(CellOp::kNegate, {term.node})) : term.node;
    return add_input(CompactViewOf(added), Role::kTile);
  };
  const bool excludes = top->operands.size() > 1;
  stage.program.steps = {RankProductStep{
      .left_input = add_input(left, Role::kRowsByRows),
      .right_input = add_input(right, Role::kRowsByColumns),
      .column_input = add_term(sum->column),
      .row_input = add_term(sum->row),
      .exclude_input = excludes ? add_input(ViewOf(top->operands[1]), Role::kTile) : kNoInput,
      .count = std::min(top->As<op::Top>()->ranking.count, stage.shape.cols),
      .symmetric = !excludes && sum->IsSymmetric(),
      .side_kind = sides[0]->type.kind,
      .type = top->type.element}};
  Slot output{stage.description, top->type, LayOutRanking(stage, *top, plan_.slots(), context_)};
  const bool is_final = stage.tile.cols >= stage.shape.cols;
  if (!is_final) stage.description = "candidates for " + stage.description;
  return ranked_products_[top.get()] = {plan_.AddStage(std::move(stage), std::move(output)),
                                        is_final};
}

bool Lowering::TryRankInOneStage(const NodePtr& node) {
  return node->As<op::Top>() != nullptr && RankInProduct(node).value_or(RankedProduct()).is_final;
}

}  // namespace cuboid
