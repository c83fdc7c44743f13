#pragma once

#include <optional>
#include <vector>

#include "optimizer/plan/stage_routes.h"

namespace cuboid {

// A stage, ready to be sent.
struct StageTasks {
  Assignment tasks;
  Relays relays;
  StageEstimate estimate;
};

// Keeps a stage's tasks. They serve again whenever its inputs differ
// only in their versions: those that the planner expected and the real ones, or those of two
// iterations of a loop. It keeps no matrix alive.
class TaskCache {
 public:
  // False if they are very many.
  static bool IsWorthKeeping(const StageTasks& tasks, const Stage& stage, Slots slots);

  void Keep(StageTasks tasks, const Stage& stage, Slots slots);
  std::optional<StageTasks> Find(const Stage& stage, Slots slots) const;

 private:
  std::optional<StageTasks> tasks_;
  std::vector<std::vector<BlockEntry>> inputs_;  // for each slot that the stage reads
};

}  // namespace cuboid
