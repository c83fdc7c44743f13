#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "optimizer/context/plan_context.h"
#include "optimizer/expr/node.h"
#include "optimizer/plan/plan.h"

// The two halves of `MakePlan`, which call each other.
namespace cuboid {

// A product with its method chosen, before it has a stage.
struct PhysicalProduct {
  PlannedProduct planned;
  View left, right;
  Blocking blocking;  // of the result
  Blocking tile;      // larger than that where it would otherwise cut up a sparse operand's rows
  bool symmetric = false;

  const Schedule& schedule() const { return planned.choice.schedule; }
  MultiplyStep StepFor(int32_t left_input, int32_t right_input) const;
};

// Adds slots and stages to a plan, each with its estimate. Whatever it is asked for twice, it
// computes once.
class Lowering {
 public:
  // The `stored` nodes are never computed tile by tile in the stages that read them.
  Lowering(const PlanContext& context, std::set<const Node*> stored)
      : context_(context), stored_(std::move(stored)) {}

  const PlanContext& context() const { return context_; }
  Slots slots() const { return plan_.slots; }
  bool IsStored(const Node& node) const { return stored_.contains(&node); }

  SlotId Materialize(const NodePtr& node);
  View ViewOf(const NodePtr& node);
  // The same, or a copy if the view is a sliver: for stages whose tiles cannot adapt to it.
  View CompactViewOf(const NodePtr& node);
  // The unfinished states of a reduction.
  View Reduced(const NodePtr& reduce);
  // The best cells that each task finds for a ranking.
  View Ranked(const NodePtr& top);
  // Each task's sums over the bins.
  View Binned(const NodePtr& bin);

  // `sibling` is a product whose stage this one could join.
  const PhysicalProduct& Draft(const NodePtr& product, const PhysicalProduct* sibling = nullptr);
  // The R partial results of a product.
  View Multiplied(const NodePtr& product);

  // Whether `node` is a product that is cheaper to compute at the cells of the sparse `mask` alone.
  bool ShouldSample(const Node& node, const Node& mask) const;
  View Sampled(const NodePtr& product, const NodePtr& mask);

  // The partial results of X.T @ f(X @ v), if one pass over X can make them.
  std::optional<View> InOnePass(const NodePtr& product);

  Plan Finish(std::vector<SlotId> results) &&;

 private:
  SlotId AddStage(Stage stage, Slot output);
  SlotId AddProductStage(const NodePtr& product);
  SlotId AddScanStage(const NodePtr& scan);
  SlotId AddBlocksStage(const NodePtr& blocks);
  SlotId AddRowBlockStage(const NodePtr& call);
  // Has the stage read finer copies of the sparse matrices whose blocks its tiles would cut across.
  void Reblock(Stage& stage);
  View Whole(SlotId slot) const { return View::Of(slot, plan_.slots[slot].type.shape); }

  // All of a draft but its choice.
  PhysicalProduct ChooseTiling(const NodePtr& product, const PhysicalProduct* sibling);
  ProductSpace SpaceOf(const PhysicalProduct& draft) const;
  Price PriceOf(PhysicalProduct draft, const Schedule& schedule) const;
  // The stages that make the draft's operands and could run anywhere, placed to suit its schedule.
  std::vector<Stage> PlaceForConsumer(const PhysicalProduct& draft) const;

  const PlanContext& context_;
  std::set<const Node*> stored_;
  Plan plan_;
  // Nodes of its own, which must live as long as their addresses are keys.
  std::vector<NodePtr> made_;

  std::map<const Node*, SlotId> materialized_;
  std::map<const Node*, View> views_;
  std::map<const Node*, SlotId> partials_;
  std::map<std::pair<const Node*, const Node*>, SlotId> sampled_;  // by product and mask
  std::map<const Node*, PhysicalProduct> drafts_;
  // The stages that could run anywhere and that nothing reads yet, by the slots that they write.
  std::map<SlotId, size_t> unplaced_;
};

// The stage that computes a product, or its partial results, and nothing else.
Stage ProductStage(const PhysicalProduct& draft);
// Those that then add them up, if its schedule `merges`. Each lacks its input: the last one's
// output.
std::vector<Stage> MergeStages(const PhysicalProduct& draft);

// Builds the program of one stage, from the expression whose cells it computes.
class StageBuilder {
 public:
  StageBuilder(Lowering& lowering, Shape shape) : lowering_(lowering) { stage_.shape = shape; }

  // Each adds steps, and returns the index of the one that gives the node's cells.
  int32_t Compute(const NodePtr& node);
  int32_t ComputeOperand(const NodePtr& node);  // here if it can be, else in an earlier stage
  int32_t Read(const NodePtr& node, Kind kind);
  int32_t AddInput(View view, StageInput::Role role);

  // The stage for the steps so far, with tiles and a home that suit them.
  Stage Finish(Sink sink) &&;

 private:
  // What the stage must know of a step.
  struct Facts {
    Support support;
    double cells = 0;
  };

  int32_t ComputeCells(const NodePtr& node);
  int32_t ReadSampled(const NodePtr& product, const NodePtr& mask);
  int32_t ComputeProduct(const NodePtr& product);
  int32_t AddUp(View partials, const Node& product);
  int32_t Multiply(const PhysicalProduct& draft);
  bool HasMemoryFor(const PhysicalProduct& draft) const;
  int32_t AddStep(Step step, const Node& node, Support support = {});

  Lowering& lowering_;
  Stage stage_;
  std::vector<Facts> facts_;
  size_t steps_begun_ = 0;  // that wait for their operands' steps
  const PhysicalProduct* first_product_ = nullptr;
  std::map<const Node*, int32_t> operands_;
  std::map<int32_t, NodePtr> read_;  // by input
  bool has_dense_tiles_ = false;
  bool has_dense_row_ = false;  // broadcast
  bool has_dense_column_ = false;
};

}  // namespace cuboid
