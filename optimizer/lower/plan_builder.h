#pragma once

#include <map>
#include <vector>

#include "optimizer/plan/plan.h"

namespace cuboid {

// Collects the slots and stages of a plan, each with its estimate.
class PlanBuilder {
 public:
  explicit PlanBuilder(const PlanContext& context) : context_(context) {}

  const PlanContext& context() const { return context_; }
  Slots slots() const { return plan_.slots; }
  View Whole(SlotId slot) const { return View::Of(slot, plan_.slots[slot].type.shape); }

  SlotId AddSource(const Node& source);
  // Throws if its tiles cannot fit in memory.
  SlotId AddStage(Stage stage, Slot output);

  // The stage that writes the slot, if it could run anywhere and nothing reads it yet. Else null.
  const Stage* Unplaced(SlotId slot) const;
  // Puts one of those in its place again, with another home.
  void Place(Stage stage);

  Plan Finish(std::vector<SlotId> results) &&;

 private:
  // Has the stage read finer copies of the sparse matrices whose blocks its tiles would cut across.
  void Reblock(Stage& stage);
  void Estimate(Stage& stage);

  const PlanContext& context_;
  Plan plan_;
  std::map<SlotId, size_t> unplaced_;  // among the stages
};

}  // namespace cuboid
