#include <algorithm>
#include <utility>

#include "core/base/check.h"
#include "optimizer/cost/resource_limits.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/lower/product_pricing.h"
#include "optimizer/lower/product_tiling.h"

namespace cuboid {
namespace {

// Stacking a stack on itself doubles its parts, so one that has more is stored first.
constexpr size_t kMostPartsRestacked = 256;

Slot SlotFor(const Node& node, Blocking blocking) { return {Describe(node), node.type, blocking}; }

}  // namespace

bool Lowering::MayFuseProducts() const {
  const PlanSettings& settings = context_.settings;
  const bool on_cpus = settings.device == DeviceChoice::kCpu || !context_.cluster.HasCards();
  return settings.optimize && settings.method == MultiplyMethod::kAuto && !settings.split &&
         on_cpus;
}

SlotId Lowering::Materialize(const NodePtr& node) {
  if (const auto done = materialized_.find(node.get()); done != materialized_.end()) {
    return done->second;
  }
  if (node->As<op::Source>() != nullptr) return materialized_[node.get()] = plan_.AddSource(*node);
  if (node->As<op::Blocks>() != nullptr) return AddBlocksStage(node);
  RequireRoomFor(*node, context_);
  stored_.insert(node.get());
  SlotId slot = 0;
  if (node->is_own_stage() && node->shape().empty()) {
    slot =
        plan_.AddStage({.shape = node->shape(), .program = {{GenerateStep{}}}}, SlotFor(*node, {}));
  } else if (node->As<op::Take>() != nullptr) {
    slot = AddTakeStage(node);
  } else if (node->As<op::Order>() != nullptr) {
    slot = AddOrderStage(node);
  } else if (node->As<op::Reshape>() != nullptr) {
    slot = AddReshapeStage(node);
  } else if (node->As<op::Scan>() != nullptr) {
    slot = AddScanStage(node);
  } else if (node->As<op::MaskedProduct>() != nullptr) {
    slot = AddMaskedProductStages(*node);
  } else if (node->As<op::Propagate>() != nullptr) {
    slot = AddPropagationStage(*node);
  } else if (TryRankInOneStage(node)) {
    slot = RankInProduct(node)->slot;
  } else if (node->As<op::RowBlockCall>() != nullptr) {
    slot = AddRowBlockStage(node);
  } else if (node->As<op::Product>() != nullptr && !InOnePass(node) &&
             (Physical(node).schedule().split().r == 1 || Physical(node).schedule().merges())) {
    slot = AddProductStage(node);
  } else {
    StageBuilder builder(node->shape());
    Compute(node, builder);
    Stage stage = Finish(std::move(builder), EmitSink{});
    const Blocking blocking = stage.tile;
    slot = plan_.AddStage(std::move(stage), SlotFor(*node, blocking));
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
      if (below.parts.size() > kMostPartsRestacked) below = plan_.Whole(Materialize(operand));
      for (View::Part part : below.parts) {
        (stack->horizontal ? part.mapping.col : part.mapping.row) += offset;
        view.parts.push_back(part);
      }
      offset += stack->horizontal ? operand->shape().cols : operand->shape().rows;
    }
  } else {
    return plan_.Whole(Materialize(node));
  }
  return views_[node.get()] = view;
}

View Lowering::Multiplied(const NodePtr& product) {
  if (!partials_.contains(product.get())) partials_[product.get()] = AddProductStage(product);
  return plan_.Whole(partials_[product.get()]);
}

View Lowering::CompactViewOf(const NodePtr& node) {
  const View view = ViewOf(node);
  const bool sliver = IsSliver(view, plan_.slots(), context_.cluster.tile_memory_bytes() / 4);
  return sliver ? plan_.Whole(Materialize(node)) : view;
}

View Lowering::Reduced(const NodePtr& reduce) {
  if (partials_.contains(reduce.get())) return plan_.Whole(partials_[reduce.get()]);
  const Reduction& reduction = reduce->As<op::Reduce>()->reduction;
  const NodePtr& operand = reduce->operands[0];
  StageBuilder builder(operand->shape());
  ComputeOperand(operand, builder);
  Stage stage = Finish(std::move(builder), ReduceSink{reduction});
  stage.description = "partial results of " + Describe(*reduce);

  const Shape states{reduction.state_rows(),
                     reduction.LanesOf(Region::Of(operand->shape())).size()};
  const int64_t lanes_per_tile =
      reduction.LanesOf(Region::Of({stage.tile.rows, stage.tile.cols})).size();
  const Blocking blocking{4, lanes_per_tile};
  return plan_.Whole(partials_[reduce.get()] =
                         plan_.AddStage(std::move(stage), {Describe(*reduce), {states}, blocking}));
}

View Lowering::Ranked(const NodePtr& top) {
  if (const auto product = RankInProduct(top)) return plan_.Whole(product->slot);
  if (partials_.contains(top.get())) return plan_.Whole(partials_[top.get()]);
  StageBuilder builder(top->shape());
  ComputeOperand(top->operands[0], builder);
  TopSink sink{top->As<op::Top>()->ranking, top->shape().cols};
  if (top->operands.size() > 1)
    sink.exclude_input = builder.AddInput(ViewOf(top->operands[1]), StageInput::Role::kTile);
  Stage stage = Finish(std::move(builder), sink);
  stage.description = "candidates for " + Describe(*top);
  Slot output = SlotFor(*top, {stage.tile.rows, kMaxBlockSide});
  return plan_.Whole(partials_[top.get()] = plan_.AddStage(std::move(stage), std::move(output)));
}

View Lowering::Binned(const NodePtr& bin) {
  if (partials_.contains(bin.get())) return plan_.Whole(partials_[bin.get()]);
  const NodePtr& operand = bin->operands[0];
  StageBuilder builder(operand->shape());
  ComputeOperand(operand, builder);
  Stage stage = Finish(std::move(builder), BinSink{Bins::Over(operand->shape(), bin->shape())});
  stage.description = "partial sums of " + Describe(*bin);
  Slot output = SlotFor(*bin, DenseBlocking(bin->shape(), context_));
  return plan_.Whole(partials_[bin.get()] = plan_.AddStage(std::move(stage), std::move(output)));
}

View Lowering::DigitCounts(const NodePtr& digits) {
  StageBuilder builder(digits->operands[0]->shape());
  ComputeOperand(digits->operands[0], builder);
  Stage stage = Finish(std::move(builder), DigitSink{digits->As<op::CountDigits>()->digits});
  stage.description = "partial sums of " + Describe(*digits);
  const Blocking whole{PowerOfTwoAtLeast(digits->shape().rows), KeyDigits::kDigits};
  return plan_.Whole(plan_.AddStage(std::move(stage), SlotFor(*digits, whole)));
}

SlotId Lowering::AddBlocksStage(const NodePtr& blocks) {
  const auto& [blocking, regions] = *blocks->As<op::Blocks>();
  StageBuilder builder(blocks->shape());
  Compute(blocks->operands[0], builder);
  Stage stage = Finish(std::move(builder), EmitSink{.pack = blocks->sparse()});
  CUBOID_CHECK(stage.products.empty());
  stage.tile = blocking;
  stage.support = {.everywhere = false, .regions = regions};
  return plan_.AddStage(std::move(stage), SlotFor(*blocks, blocking));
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
  return plan_.AddStage(std::move(stage), SlotFor(*call, {std::min(usual.rows, band), usual.cols}));
}

PhysicalProduct Lowering::Tiled(const NodePtr& product, const PhysicalProduct* sibling) {
  View left = ViewOf(product->operands[0]);
  View right = ViewOf(product->operands[1]);
  return ChooseTiling(product, std::move(left), std::move(right), sibling, IsStored(*product),
                      plan_.slots(), context_);
}

const PhysicalProduct& Lowering::Physical(const NodePtr& product, const PhysicalProduct* sibling) {
  if (const auto done = products_.find(product.get()); done != products_.end()) return done->second;
  PhysicalProduct physical = Tiled(product, sibling);
  ChooseSchedule(physical, sibling, plan_);
  return products_[product.get()] = std::move(physical);
}

SlotId Lowering::AddProductStage(const NodePtr& product) {
  const PhysicalProduct& physical = Physical(product);
  SlotId slot = plan_.AddStage(ProductStage(physical), SlotFor(*product, physical.blocking));
  for (Stage& stage : MergeStages(physical)) {
    stage.inputs = {{plan_.Whole(slot)}};
    slot = plan_.AddStage(std::move(stage), SlotFor(*product, physical.blocking));
  }
  return slot;
}

SlotId Lowering::AddScanStage(const NodePtr& scan) {
  StageBuilder builder(scan->shape());
  builder.Read(scan->operands[0], ViewOf(scan->operands[0]), Kind::kDense);
  Stage stage = Finish(std::move(builder), ScanSink{scan->As<op::Scan>()->lanes});
  const Blocking blocking = stage.tile;
  return plan_.AddStage(std::move(stage), SlotFor(*scan, blocking));
}

}  // namespace cuboid
