// V * (W @ H), (A @ A) * A and their kin: a dot product for each cell of the sparse mask.

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/lower/stage_layout.h"

namespace cuboid {
namespace {

// A dot product a cell is this many times slower than BLAS over all cells.
constexpr double kDotProductPenalty = 10;
// A tile is worth its overhead only if it can span this many rows of each operand.
constexpr int64_t kShortestSide = 64;

// How many rows of a dense operand, or of the other's transpose, one tile may hold.
int64_t AffordableRows(const Node& product, const PlanContext& context) {
  const double row_bytes =
      Real(product.operands[0]->shape().cols) * Real(SizeOf(product.type.element));
  const double rows = context.cluster.tile_memory_bytes() / 4 / row_bytes;
  return static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::min(rows, Real(kMaxBlockSide)))));
}

bool ShouldSample(const Node& node, const Node& mask, const PlanContext& context) {
  return context.settings.optimize && node.As<op::Product>() != nullptr && mask.sparse() &&
         node.shape() == mask.shape() && !node.operands[0]->sparse() &&
         !node.operands[1]->sparse() && node.operands[0]->shape().cols > 0 &&
         mask.density() * kDotProductPenalty < 1 && AffordableRows(node, context) >= kShortestSide;
}

// A side that is too large for one tile is read once for each band of the other. If its blocks are
// slivers, as those of A + A.T are, it pays to join them along their rows first.
View InWideBlocks(View side, PlanBuilder& plan) {
  constexpr int64_t kFewestJoined = 8;
  const PlanContext& context = plan.context();
  const Slot slot = plan.slots()[side.parts.front().slot];
  const double room = context.cluster.tile_memory_bytes() / 2;
  if (Real(slot.matrix->plain_bytes()) <= room) return side;
  const Blocking usual = SparseBlocking(side.shape, slot.matrix->cells(), context);
  const Blocking tile = FitTile({slot.blocking.rows, usual.cols}, side, plan.slots(), room);
  if (tile.cols < kFewestJoined * slot.blocking.cols) return side;
  Stage join{.description = slot.name + " in wider blocks",
             .shape = side.shape,
             .tile = tile,
             .program = {{ReadStep{0, Kind::kSparse, slot.type.element}}},
             .inputs = {{std::move(side)}},
             .support = Support::In(0),
             .home = PlacementOf(*slot.matrix, context.cluster)};
  const Blocking wide{std::min(tile.rows, usual.rows), tile.cols};
  return plan.Whole(plan.AddStage(std::move(join), {slot.name, slot.type, wide}));
}

// The sparse sides of left @ right.T, each a whole slot. A tile reads their blocks in place, and
// so holds all those that its rows and columns cross.
class SparseSides {
 public:
  SparseSides(View left, View right, const PlanBuilder& plan)
      : left_(std::move(left)),
        right_(std::move(right)),
        plan_(plan),
        depth_(PowerOfTwoAtLeast(left_.shape.cols)) {
    for (const View* side : {&left_, &right_}) depth_ = Fitted({1, depth_}, *side).cols;
  }

  // The parts of the inner axis: one, unless a single row of blocks would not fit in memory.
  std::vector<Range> Slabs() const {
    const auto width = [&](const View& side) { return side.CoarsestBlocking(plan_.slots()).cols; };
    const View& narrower = width(left_) < width(right_) ? left_ : right_;
    const int64_t inner = narrower.shape.cols;
    std::set<int64_t> ends{inner};
    for (const LocatedSlice& located : narrower.Locate(plan_.slots()))
      ends.insert(std::min(located.mapping.col / depth_ * depth_ + depth_, inner));
    std::vector<Range> slabs;
    slabs.reserve(ends.size());
    for (int64_t begin = 0; const int64_t end : ends)
      slabs.push_back({std::exchange(begin, end), end});
    return slabs;
  }

  Stage StageFor(const Node& product, const View& mask, Range slab) const {
    using Role = StageInput::Role;
    const auto within = [&](const View& side) {
      const Region window{{0, side.shape.rows}, slab};
      return View{window.shape(), {{side.parts.front().slot, {window}}}};
    };
    Stage stage{.shape = product.shape(),
                .program = {{ReadStep{0, Kind::kSparse, product.operands[2]->type.element},
                             SddmmStep{0, 1, 2, Kind::kSparse, product.type.element}}},
                .inputs = {{mask, Role::kTile},
                           {within(left_), Role::kRowsByRows},
                           {within(right_), Role::kRowsByColumns}},
                .support = Support::In(0)};
    LayOutSparse(stage, product.cells, plan_.slots(), plan_.context());
    stage.tile = ForThreads(ForMemory(stage.tile, mask), product);
    return stage;
  }

 private:
  Blocking Fitted(Blocking tile, const View& view) const {
    return FitTile(tile, view, plan_.slots(), plan_.context().cluster.tile_memory_bytes() / 2);
  }

  int64_t MostRows(int64_t rows, int64_t cols, const View& view) const {
    while (rows > 1 && Fitted({rows, cols}, view) != Blocking{rows, cols}) rows /= 2;
    return rows;
  }

  // Each row of tiles reads all of the right side. So tiles that must be narrow get taller.
  Blocking ForMemory(Blocking tile, const View& mask) const {
    const int64_t cols = MostRows(tile.cols, depth_, right_);
    const int64_t taller = std::min(tile.rows * (tile.cols / cols), kMaxBlockSide);
    const int64_t rows = std::max(tile.rows, MostRows(taller, cols, mask));
    return {MostRows(rows, depth_, left_), cols};
  }

  // A mask of one block can still take long, if the rows that it selects are.
  Blocking ForThreads(Blocking tile, const Node& product) const {
    constexpr double kFewestComparedCells = 1e6;
    const double compared = product.cells * product.operands[1]->cells / Real(right_.shape.rows);
    const double wanted =
        std::min(4 * Real(plan_.context().cluster.threads()), compared / kFewestComparedCells);
    while (tile.rows > 1 && tile.Covering(Region::Of(product.shape())).shape().area() < wanted)
      tile.rows /= 2;
    return tile;
  }

  View left_, right_;
  const PlanBuilder& plan_;
  int64_t depth_;  // of a slab
};

}  // namespace

int32_t Lowering::ComputeUnderMask(const NodePtr& node, const NodePtr& mask, StageBuilder& stage) {
  if (!ShouldSample(*node, *mask, context_)) return ComputeOperand(node, stage);
  const int32_t pattern = ComputeOperand(mask, stage);
  if (stage.first_product() == nullptr && !IsStored(*node))
    return Sample(*node, *mask, pattern, stage);
  const int32_t input = stage.AddInput(Sampled(node, mask), StageInput::Role::kTile);
  return stage.AddStep(ReadStep{input, Kind::kSparse, node->type.element}, *mask,
                       Support::In(input));
}

int32_t Lowering::Sample(const Node& product, const Node& mask, int32_t pattern,
                         StageBuilder& stage) {
  View left = CompactViewOf(product.operands[0]);
  View right = StoredTranspose(product.operands[1]);
  return stage.Sample(mask, pattern, std::move(left), std::move(right), product.type.element,
                      AffordableRows(product, context_));
}

View Lowering::Sampled(const NodePtr& product, const NodePtr& mask) {
  const std::pair key(product.get(), mask.get());
  if (sampled_.contains(key)) return plan_.Whole(sampled_[key]);
  StageBuilder builder(product->shape());
  Sample(*product, *mask, Read(mask, builder), builder);
  Stage stage = Finish(std::move(builder), EmitSink{});
  Slot output{Format("{} at the cells of {}", Describe(*product), Describe(*mask)),
              {stage.shape, Kind::kSparse, product->type.element},
              stage.tile};
  return plan_.Whole(sampled_[key] = plan_.AddStage(std::move(stage), std::move(output)));
}

SlotId Lowering::AddMaskedProductStages(const Node& product) {
  const NodePtr& left = product.operands[0];
  View left_rows = left->As<op::Transpose>() != nullptr ? StoredTranspose(left->operands[0])
                                                        : plan_.Whole(Materialize(left));
  View right_rows = StoredTranspose(product.operands[1]);
  const View mask = ViewOf(product.operands[2]);
  const bool alike = left_rows.parts.front().slot == right_rows.parts.front().slot;
  left_rows = InWideBlocks(std::move(left_rows), plan_);
  right_rows = alike ? left_rows : InWideBlocks(std::move(right_rows), plan_);
  const SparseSides sides(std::move(left_rows), std::move(right_rows), plan_);
  const auto add = [&](Stage stage) {
    Slot output{Describe(product), product.type, stage.tile};
    return plan_.AddStage(std::move(stage), std::move(output));
  };
  View terms{product.shape(), {}};
  for (const Range slab : sides.Slabs())
    terms.parts.push_back(plan_.Whole(add(sides.StageFor(product, mask, slab))).parts.front());
  if (terms.parts.size() == 1) return terms.parts.front().slot;
  StageBuilder sums(product.shape());
  sums.AddUp(std::move(terms), product);
  return add(Finish(std::move(sums), EmitSink{}));
}

View Lowering::StoredTranspose(const NodePtr& node) {
  if (!transposes_.contains(node.get())) {
    const NodePtr transpose = made_.emplace_back(MakeTranspose(node));
    const SlotId slot = Materialize(transpose);
    transposes_[node.get()] = slot;
  }
  return plan_.Whole(transposes_[node.get()]);
}

}  // namespace cuboid
