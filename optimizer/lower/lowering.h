#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "optimizer/lower/physical_product.h"
#include "optimizer/lower/plan_builder.h"
#include "optimizer/lower/stage_builder.h"

namespace cuboid {

// Walks expressions, and decides what each node becomes: a step of a stage, a stage of its own or a
// view. The builders only collect what it tells them. Whatever it meets twice, it computes once.
class Lowering {
 public:
  // The `stored` nodes are never computed tile by tile in the stages that read them.
  Lowering(PlanBuilder& plan, std::set<const Node*> stored)
      : plan_(plan), context_(plan.context()), stored_(std::move(stored)) {}

  SlotId Materialize(const NodePtr& node);

 private:
  bool IsStored(const Node& node) const { return stored_.contains(&node); }
  // Whether a product may become part of a kernel that has no other method, and that no card has.
  bool MayFuseProducts() const;

  // Nodes as stages, in lower_stages.cc.
  View ViewOf(const NodePtr& node);
  // The same, or a copy if the view is a sliver: for stages whose tiles cannot adapt to it.
  View CompactViewOf(const NodePtr& node);
  // The unfinished states of a reduction.
  View Reduced(const NodePtr& reduce);
  // The best cells that each task finds for a ranking.
  View Ranked(const NodePtr& top);
  // Each task's sums over the bins.
  View Binned(const NodePtr& bin);
  // Each task's counts.
  View DigitCounts(const NodePtr& digits);
  // The R partial results of a product.
  View Multiplied(const NodePtr& product);
  SlotId AddProductStage(const NodePtr& product);
  SlotId AddScanStage(const NodePtr& scan);
  SlotId AddBlocksStage(const NodePtr& blocks);
  SlotId AddRowBlockStage(const NodePtr& call);
  // `sibling` is a product whose stage this one could join.
  PhysicalProduct Tiled(const NodePtr& product, const PhysicalProduct* sibling);
  const PhysicalProduct& Physical(const NodePtr& product, const PhysicalProduct* sibling = nullptr);

  // Nodes as steps, in lower_steps.cc. Each returns the step that gives the node's cells.
  int32_t Compute(const NodePtr& node, StageBuilder& stage);
  // In this stage if it can be, else in an earlier one.
  int32_t ComputeOperand(const NodePtr& node, StageBuilder& stage);
  int32_t ComputeCells(const NodePtr& node, StageBuilder& stage);
  int32_t ComputeProduct(const NodePtr& product, StageBuilder& stage);
  int32_t ComputeDistances(const NodePtr& distances, StageBuilder& stage);
  int32_t Read(const NodePtr& node, StageBuilder& stage);
  Stage Finish(StageBuilder stage, Sink sink);

  // In lower_takes.cc and lower_rows.cc.
  SlotId AddTakeStage(const NodePtr& take);
  SlotId AddOrderStage(const NodePtr& order);
  SlotId AddReshapeStage(const NodePtr& reshape);
  SlotId AddStripStage(const Node& node, Step step, Blocking tile, StageInput input);
  // A view whose blocks are of the node's own kind and type, which may take a copy.
  View PlainViewOf(const NodePtr& node, bool may_be_transposed = false);
  // The same, in blocks of at most `rows` if a row of its own would take over a quarter of
  // `room_bytes`. A dense one may be transposed.
  View FlatViewOf(const NodePtr& node, int64_t rows, double room_bytes);

  // In masked_product.cc: an operand of which only the cells of the `mask` matter. A dense product
  // is computed at those alone if that is cheaper: in this stage if it can be.
  int32_t ComputeUnderMask(const NodePtr& node, const NodePtr& mask, StageBuilder& stage);
  int32_t Sample(const Node& product, const Node& mask, int32_t pattern, StageBuilder& stage);
  View Sampled(const NodePtr& product, const NodePtr& mask);
  SlotId AddMaskedProductStages(const Node& product);
  // Stored as a matrix of its own, so that it is transposed once and not for every tile.
  View StoredTranspose(const NodePtr& node);

  // In lower_propagation.cc.
  SlotId AddPropagationStage(const Node& node);

  // In ranked_product.cc: the best cells of a product, if they can be found without building its
  // tiles. They are candidates as those of `Ranked` are, unless they are final.
  struct RankedProduct {
    SlotId slot = 0;
    bool is_final = false;
  };
  std::optional<RankedProduct> RankInProduct(const NodePtr& top);
  bool TryRankInOneStage(const NodePtr& node);

  // In one_pass.cc: the partial results of X.T @ f(X @ v), if one pass over X can make them.
  std::optional<View> InOnePass(const NodePtr& product);

  PlanBuilder& plan_;
  const PlanContext& context_;
  std::set<const Node*> stored_;
  // Nodes of its own, which must live as long as their addresses are keys.
  std::vector<NodePtr> made_;

  std::map<const Node*, SlotId> materialized_;
  std::map<const Node*, View> views_;
  std::map<const Node*, SlotId> partials_;
  std::map<std::pair<const Node*, const Node*>, SlotId> sampled_;  // by product and mask
  std::map<const Node*, SlotId> transposes_;
  std::map<const Node*, PhysicalProduct> products_;
  std::map<const Node*, RankedProduct> ranked_products_;
};

}  // namespace cuboid
