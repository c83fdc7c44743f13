#include "optimizer/lower/planner.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/check.h"
#include "optimizer/cost/resource_limits.h"
#include "optimizer/cost/simulator.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/lower/stage_layout.h"
#include "optimizer/rewrites/common_subexpressions.h"

namespace cuboid {
namespace {

// Stacking a stack on itself doubles its parts, so one that has more is stored first.
constexpr size_t kMostPartsRestacked = 256;

Slot SlotFor(const Node& node, Blocking blocking) { return {Describe(node), node.type, blocking}; }

}  // namespace

SlotId Lowering::Materialize(const NodePtr& node) {
  if (const auto done = materialized_.find(node.get()); done != materialized_.end()) {
    return done->second;
  }
  if (const auto* source = node->As<op::Source>()) {
    Slot& slot = plan_.slots.emplace_back(source->name, node->type, source->matrix->blocking,
                                          source->matrix, /*is_source=*/true);
    for (const Cluster::Member& worker : context_.cluster.workers) {
      if (worker.versions_on_cards.contains(*source->matrix->pin)) slot.on_cards.insert(worker.id);
    }
    return materialized_[node.get()] = static_cast<SlotId>(plan_.slots.size() - 1);
  }
  if (node->As<op::Blocks>() != nullptr) return AddBlocksStage(node);
  RequireRoomFor(*node, context_);
  stored_.insert(node.get());
  SlotId slot = 0;
  if (node->As<op::Scan>() != nullptr) {
    slot = AddScanStage(node);
  } else if (node->As<op::RowBlockCall>() != nullptr) {
    slot = AddRowBlockStage(node);
  } else if (node->As<op::Product>() != nullptr && !InOnePass(node) &&
             (Draft(node).schedule().split().r == 1 || Draft(node).schedule().merges())) {
    slot = AddProductStage(node);
  } else {
    StageBuilder builder(*this, node->shape());
    builder.Compute(node);
    Stage stage = std::move(builder).Finish(EmitSink{});
    const Blocking blocking = stage.tile;
    slot = AddStage(std::move(stage), SlotFor(*node, blocking));
  }
  return materialized_[node.get()] = slot;
}

View Lowering::ViewOf(const NodePtr& node) {
  if (const auto done = views_.find(node.get()); done != views_.end()) return done->second;
  if (StackIsLow()) return OnFreshStack([&] { return ViewOf(node); });
  View view{node->shape(), {}};
  if (node->As<op::Transpose>() != nullptr) {
    view = ViewOf(node->operands[0]).Transposed();
  } else if (const auto* slice = node->As<op::Slice>()) {
    for (const auto& [slot, mapping] : ViewOf(node->operands[0]).parts) {
      const WindowMap kept = mapping.Within(slice->window);
      if (!kept.window.empty()) view.parts.push_back({slot, kept});
    }
  } else if (const auto* stack = node->As<op::Stack>()) {
    int64_t offset = 0;
    for (const NodePtr& operand : node->operands) {
      View below = ViewOf(operand);
      if (below.parts.size() > kMostPartsRestacked) below = Whole(Materialize(operand));
      for (View::Part part : below.parts) {
        (stack->horizontal ? part.mapping.col : part.mapping.row) += offset;
        view.parts.push_back(part);
      }
      offset += stack->horizontal ? operand->shape().cols : operand->shape().rows;
    }
  } else {
    return Whole(Materialize(node));
  }
  return views_[node.get()] = view;
}

View Lowering::Multiplied(const NodePtr& product) {
  if (!partials_.contains(product.get())) partials_[product.get()] = AddProductStage(product);
  return Whole(partials_[product.get()]);
}

View Lowering::CompactViewOf(const NodePtr& node) {
  const View view = ViewOf(node);
  const bool sliver = IsSliver(view, slots(), context_.cluster.tile_memory_bytes() / 4);
  return sliver ? Whole(Materialize(node)) : view;
}

View Lowering::Reduced(const NodePtr& reduce) {
  if (partials_.contains(reduce.get())) return Whole(partials_[reduce.get()]);
  const Reduction& reduction = reduce->As<op::Reduce>()->reduction;
  const NodePtr& operand = reduce->operands[0];
  StageBuilder builder(*this, operand->shape());
  builder.ComputeOperand(operand);
  Stage stage = std::move(builder).Finish(ReduceSink{reduction});
  stage.description = "partial results of " + Describe(*reduce);

  const Shape states{reduction.state_rows(),
                     reduction.LanesOf(Region::Of(operand->shape())).size()};
  const int64_t lanes_per_tile =
      reduction.LanesOf(Region::Of({stage.tile.rows, stage.tile.cols})).size();
  const Blocking blocking{4, lanes_per_tile};
  return Whole(partials_[reduce.get()] =
                   AddStage(std::move(stage), {Describe(*reduce), {states}, blocking}));
}

View Lowering::Ranked(const NodePtr& top) {
  if (partials_.contains(top.get())) return Whole(partials_[top.get()]);
  StageBuilder builder(*this, top->shape());
  builder.ComputeOperand(top->operands[0]);
  TopSink sink{top->As<op::Top>()->ranking, top->shape().cols};
  if (top->operands.size() > 1)
    sink.exclude_input = builder.AddInput(ViewOf(top->operands[1]), StageInput::Role::kTile);
  Stage stage = std::move(builder).Finish(sink);
  stage.description = "candidates for " + Describe(*top);
  Slot output = SlotFor(*top, {stage.tile.rows, kMaxBlockSide});
  return Whole(partials_[top.get()] = AddStage(std::move(stage), std::move(output)));
}

View Lowering::Binned(const NodePtr& bin) {
  if (partials_.contains(bin.get())) return Whole(partials_[bin.get()]);
  const NodePtr& operand = bin->operands[0];
  StageBuilder builder(*this, operand->shape());
  builder.ComputeOperand(operand);
  Stage stage = std::move(builder).Finish(BinSink{Bins::Over(operand->shape(), bin->shape())});
  stage.description = "partial sums of " + Describe(*bin);
  Slot output = SlotFor(*bin, DenseBlocking(bin->shape(), context_));
  return Whole(partials_[bin.get()] = AddStage(std::move(stage), std::move(output)));
}

SlotId Lowering::AddBlocksStage(const NodePtr& blocks) {
  const auto& [blocking, regions] = *blocks->As<op::Blocks>();
  StageBuilder builder(*this, blocks->shape());
  builder.Compute(blocks->operands[0]);
  Stage stage = std::move(builder).Finish(EmitSink{});
  CUBOID_CHECK(stage.products.empty());
  stage.tile = blocking;
  stage.support = {.everywhere = false, .regions = regions};
  return AddStage(std::move(stage), SlotFor(*blocks, blocking));
}

SlotId Lowering::AddRowBlockStage(const NodePtr& call) {
  const auto& [routine, band, operand_bands] = *call->As<op::RowBlockCall>();
  const Shape shape = call->shape();
  Stage stage{.shape = shape,
              .tile = {band, PowerOfTwoAtLeast(shape.cols)},
              .program = {{RoutineStep{routine}}}};
  for (size_t n = 0; n < operand_bands.size(); ++n) {
    stage.inputs.push_back(
        {CompactViewOf(call->operands[n]), StageInput::Role::kBand, operand_bands[n]});
  }
  stage.home = PlaceNew({shape, stage.tile, call->bytes()}, context_);
  const Blocking usual = DenseBlocking(shape, context_);
  return AddStage(std::move(stage), SlotFor(*call, {std::min(usual.rows, band), usual.cols}));
}

SlotId Lowering::AddProductStage(const NodePtr& product) {
  const PhysicalProduct& draft = Draft(product);
  SlotId slot = AddStage(ProductStage(draft), SlotFor(*product, draft.blocking));
  for (Stage& stage : MergeStages(draft)) {
    stage.inputs = {{Whole(slot)}};
    slot = AddStage(std::move(stage), SlotFor(*product, draft.blocking));
  }
  return slot;
}

SlotId Lowering::AddScanStage(const NodePtr& scan) {
  StageBuilder builder(*this, scan->shape());
  builder.Read(scan->operands[0], Kind::kDense);
  Stage stage = std::move(builder).Finish(ScanSink{scan->As<op::Scan>()->lanes});
  const Blocking blocking = stage.tile;
  return AddStage(std::move(stage), SlotFor(*scan, blocking));
}

// Else each block would be held, or read again, for every tile that has a sliver of it.
void Lowering::Reblock(Stage& stage) {
  constexpr int64_t kFewestSlivers = 4;
  if (!stage.products.empty() || context_.settings.block_size) return;
  for (const Step& step : stage.program.steps) {
    const auto* read = std::get_if<ReadStep>(&step);
    if (read == nullptr) continue;
    auto& [view, role, band] = stage.inputs[read->input];
    if (role != StageInput::Role::kTile || view.shape != stage.shape) continue;
    for (View::Part& part : view.parts) {
      const Slot slot = plan_.slots[part.slot];
      const Blocking tile = part.mapping.transposed ? stage.tile.Transposed() : stage.tile;
      // Tiles go row by row, so a block is in use from the first row that meets it to the last.
      const auto side = part.mapping.transposed ? &Blocking::cols : &Blocking::rows;
      const int64_t height = std::min(slot.blocking.*side, part.mapping.target().rows.size());
      if (slot.type.kind == Kind::kDense || height / tile.*side < kFewestSlivers) continue;
      Support touched = Support::Nowhere();
      int64_t bytes = 0;
      for (const BlockEntry* block : slot.matrix->BlocksIn(part.mapping.window)) {
        touched.regions.push_back(slot.matrix->CellsOf(*block));
        bytes += block->bytes;
      }
      if (static_cast<double>(bytes) <= context_.cluster.tile_memory_bytes() / 2) continue;
      Stage cut{.description = slot.name + " in smaller blocks",
                .shape = slot.type.shape,
                .tile = slot.blocking,
                .program = {{ReadStep{0, Kind::kSparse, slot.type.element}}},
                .inputs = {{Whole(part.slot)}},
                .support = std::move(touched),
                .home = PlacementOf(*slot.matrix, context_.cluster)};
      Blocking finer = slot.blocking;
      finer.*side = tile.*side;
      part.slot = AddStage(std::move(cut), {slot.name, slot.type, finer});
    }
  }
}

SlotId Lowering::AddStage(Stage stage, Slot output) {
  context_.cancellation();
  Reblock(stage);
  if (stage.description.empty()) stage.description = output.name;
  stage.device = context_.settings.device;
  stage.output = static_cast<SlotId>(plan_.slots.size());
  plan_.slots.push_back(std::move(output));
  EstimateStage(stage, plan_.slots, context_.cluster);
  RequireMemoryFor(stage, context_);

  for (const StageInput& input : stage.inputs) {
    for (const View::Part& part : input.view.parts) unplaced_.erase(part.slot);
  }
  if (context_.cluster.size() > 1 && CanRunAnywhere(stage))
    unplaced_[stage.output] = plan_.stages.size();
  return plan_.stages.emplace_back(std::move(stage)).output;
}

Plan Lowering::Finish(std::vector<SlotId> results) && {
  std::set<SlotId> needed_later(results.begin(), results.end());
  for (Stage& stage : std::views::reverse(plan_.stages)) {
    for (const StageInput& input : stage.inputs) {
      for (const View::Part& part : input.view.parts) {
        if (needed_later.insert(part.slot).second) stage.last_reads.push_back(part.slot);
      }
    }
  }
  plan_.results = std::move(results);
  RequireRoomFor(plan_, context_);
  return std::move(plan_);
}

Plan MakePlan(std::span<const NodePtr> expressions, const PlanContext& context) {
  Lowering lowering(context, WorthStoring(expressions, context.cluster.total_memory_bytes() / 4));
  std::vector<SlotId> results;
  results.reserve(expressions.size());
  for (const NodePtr& root : expressions) results.push_back(lowering.Materialize(root));
  return std::move(lowering).Finish(std::move(results));
}

}  // namespace cuboid
