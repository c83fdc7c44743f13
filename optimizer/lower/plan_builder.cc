#include "optimizer/lower/plan_builder.h"

#include <algorithm>
#include <utility>

#include "core/base/check.h"
#include "optimizer/cost/resource_limits.h"
#include "optimizer/cost/simulator.h"
#include "optimizer/lower/stage_layout.h"
#include "optimizer/lower/waves.h"

namespace cuboid {

SlotId PlanBuilder::AddSource(const Node& source) {
  const auto& [matrix, name] = *source.As<op::Source>();
  CUBOID_CHECK(!matrix->delta);
  plan_.slots.emplace_back(name, source.type, matrix->blocking, matrix, /*is_source=*/true,
                           context_.cluster.WithOnCards(*matrix->pin));
  return static_cast<SlotId>(plan_.slots.size() - 1);
}

// Else each block would be held, or read again, for every tile that has a sliver of it.
void PlanBuilder::Reblock(Stage& stage) {
  constexpr int64_t kFewestSlivers = 4;
  if (!stage.products.empty() || context_.settings.block_size) return;
  // A lone worker's tiles share the blocks, and none has to fetch them.
  const Cluster& cluster = context_.cluster;
  const double harmless_bytes =
      std::max(cluster.tile_memory_bytes(),
               cluster.size() == 1 ? cluster.stage_memory_bytes() / 4 : 0) /
      2;
  for (const Step& step : stage.program.steps) {
    const auto* read = std::get_if<ReadStep>(&step);
    if (read == nullptr) continue;
    auto& [view, role, band, windows] = stage.inputs[read->input];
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
        bytes += slot.matrix->PlainBytesOf(*block);
      }
      if (static_cast<double>(bytes) <= harmless_bytes) continue;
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

void PlanBuilder::Estimate(Stage& stage) {
  StageTasks tasks = EstimateStage(stage, plan_.slots, context_.cluster);
  stage.tasks = std::make_shared<TaskCache>();
  if (TaskCache::IsWorthKeeping(tasks, stage, plan_.slots))
    stage.tasks->Keep(std::move(tasks), stage, plan_.slots);
}

SlotId PlanBuilder::AddStage(Stage stage, Slot output) {
  context_.cancellation();
  Reblock(stage);
  if (stage.description.empty()) stage.description = output.name;
  stage.device = context_.settings.device;
  stage.in_loop = context_.in_loop;
  stage.output = static_cast<SlotId>(plan_.slots.size());
  plan_.slots.push_back(std::move(output));
  Estimate(stage);
  RequireMemoryFor(stage, context_);

  for (const SlotId slot : stage.Reads()) unplaced_.erase(slot);
  if (context_.cluster.size() > 1 && CanRunAnywhere(stage))
    unplaced_[stage.output] = plan_.stages.size();
  return plan_.stages.emplace_back(std::move(stage)).output;
}

const Stage* PlanBuilder::Unplaced(SlotId slot) const {
  const auto found = unplaced_.find(slot);
  return found != unplaced_.end() ? &plan_.stages[found->second] : nullptr;
}

void PlanBuilder::Place(Stage stage) {
  Estimate(stage);
  const size_t index = unplaced_.extract(stage.output).mapped();
  plan_.stages[index] = std::move(stage);
}

Plan PlanBuilder::Finish(std::vector<SlotId> results) && {
  plan_.results = std::move(results);
  ArrangeInWaves(plan_, context_.cluster);
  RequireRoomFor(plan_, context_);
  return std::move(plan_);
}

}  // namespace cuboid
