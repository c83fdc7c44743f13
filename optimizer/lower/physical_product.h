#pragma once

#include <vector>

#include "core/task/tile_model.h"
#include "optimizer/methods/product_space.h"
#include "optimizer/plan/plan.h"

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
  // The arguments must outlive it.
  ProductSpace Space(Slots slots, const Cluster& cluster) const;
};

// What it would cost as a single tile.
JobCost ModelWhole(const PhysicalProduct& physical);

// The stage that computes a product, or its partial results, and nothing else.
Stage ProductStage(const PhysicalProduct& physical);
// Those that then add them up, if its schedule `merges`. Each lacks its input: the last one's
// output.
std::vector<Stage> MergeStages(const PhysicalProduct& physical);

// The one that adds them up if it does not. It lacks its input too.
Stage AddUpStage(const PhysicalProduct& physical);

}  // namespace cuboid
