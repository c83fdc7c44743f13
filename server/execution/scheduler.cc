#include "server/execution/scheduler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "optimizer/cost/simulator.h"
#include "optimizer/plan/stage_tasks.h"
#include "server/execution/dispatch.h"

namespace cuboid {
namespace {

// The papers' other methods are defined by who computes what.
bool MayMoveTiles(const Stage& stage) {
  return !stage.merge && std::ranges::all_of(stage.products, [](const PlannedProduct& product) {
    return product.choice.schedule.method == MultiplyMethod::kCuboid &&
           !product.choice.schedule.pattern;
  });
}

// Fills the stage's slot and adds to `outcome`. A hiccup on a link costs this stage, and not the
// whole plan.
void RunStage(const Stage& stage, std::vector<Slot>& slots, bool flush_denormals,
              MemoryAdmission& admission, const Attempt& attempt, PlanOutcome& outcome) {
  using Clock = std::chrono::steady_clock;
  constexpr int kMostTries = 3;
  const ClusterView& view = *attempt.view();
  Slot& slot = slots[stage.output];
  for (int tries = 1;; ++tries) {
    attempt.cancellation()();
    attempt.membership().CollectLargeGarbage(attempt.cancellation());
    // Its inputs exist now, and sparse ones may have come out unlike their estimates.
    Assignment tasks = CutIntoTasks(stage, slots, view.cluster);
    Relays relays = RouteBlocks(stage, tasks, slots, view.cluster);
    const StageEstimate estimate = Simulate(stage, tasks, relays, slots, view.cluster);
    const MemoryAdmission::Reservation memory(admission, estimate, view.cluster,
                                              attempt.cancellation());

    const auto start = Clock::now();
    Matrix output{slot.type, slot.blocking, {}, attempt.membership().versions().Create()};
    TaskBatch common{stage.program, *output.pin, slot.blocking, flush_denormals, view.addresses};
    common.stealable = MayMoveTiles(stage);
    try {
      auto [cost, only_block] =
          Dispatch(common, std::move(tasks), std::move(relays), estimate, attempt, output);
      cost.seconds = std::chrono::duration<double>(Clock::now() - start).count();
      outcome.costs.push_back(cost);
      if (!only_block.empty())
        outcome.only_blocks[output.blocks[0].object.id] = std::move(only_block);
      attempt.membership().versions().NoteSize(output);
      slot.matrix = std::make_shared<const Matrix>(std::move(output));
      return;
    } catch (const Error& error) {
      if (tries == kMostTries || !error.transient() || error.bad_copy()) throw;
    }
  }
}

// A matrix that was stored for one expression may stand for an equal one with other labels.
MatrixPtr ResultIn(const Slot& slot) {
  const MatrixType& type = slot.matrix->type;
  if (type.row_labels == slot.type.row_labels && type.col_labels == slot.type.col_labels)
    return slot.matrix;
  Matrix relabelled = *slot.matrix;
  relabelled.type = slot.type;
  return std::make_shared<const Matrix>(std::move(relabelled));
}

}  // namespace

PlanOutcome RunPlan(const Plan& plan, bool flush_denormals, MemoryAdmission& admission,
                    const Attempt& attempt) {
  std::vector<Slot> slots = plan.slots;
  PlanOutcome outcome;
  for (const Stage& stage : plan.stages) {
    RunStage(stage, slots, flush_denormals, admission, attempt, outcome);
    for (const SlotId finished : stage.last_reads) slots[finished].matrix = nullptr;
  }
  attempt.cancellation()();  // a worker that is being drained must not be left with results
  for (const SlotId result : plan.results) outcome.results.push_back(ResultIn(slots[result]));
  return outcome;
}

}  // namespace cuboid
