#include "server/execution/scheduler.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/first_failure.h"
#include "optimizer/cost/simulator.h"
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

// The stage's inputs exist now, and sparse ones may have come out unlike their estimates.
StageTasks TasksOf(const Stage& stage, Slots slots, const Cluster& cluster) {
  if (std::optional<StageTasks> cached = stage.tasks->Find(stage, slots)) return *std::move(cached);
  StageTasks fresh = PrepareStage(stage, slots, cluster);
  if (TaskCache::IsWorthKeeping(fresh, stage, slots)) stage.tasks->Keep(fresh, stage, slots);
  return fresh;
}

// Garbage goes with a stage that reaches every worker. Else only what takes room is worth a call.
std::vector<VersionId> GarbageFor(const Assignment& tasks, const Attempt& attempt) {
  constexpr double kNegligibleShare = 1.0 / 1024;
  const Cluster& cluster = attempt.view()->cluster;
  if (std::ssize(tasks) == cluster.size()) return attempt.membership().TakeGarbage();
  attempt.membership().CollectLargeGarbage(
      attempt.cancellation(), std::llround(kNegligibleShare * cluster.least_memory_bytes()));
  return {};
}

// Fills the stage's slot. A hiccup on a link costs this stage, and not the whole plan.
StageOutcome RunStage(const Stage& stage, std::span<Slot> slots, const Cluster& cluster,
                      bool flush_denormals, MemoryAdmission& admission, const Attempt& attempt) {
  using Clock = std::chrono::steady_clock;
  constexpr int kMostTries = 3;
  Versions& versions = attempt.membership().versions();
  Slot& slot = slots[stage.output];
  for (int tries = 1;; ++tries) {
    attempt.cancellation()();
    StageTasks prepared = TasksOf(stage, slots, cluster);
    const MemoryAdmission::Reservation memory(admission, prepared.estimate, cluster,
                                              attempt.cancellation());
    Matrix output{slot.type, slot.blocking, {}, versions.Create()};
    output.is_unpacked = slot.type.kind == Kind::kSparse && !Packs(stage.program);
    TaskBatch common{stage.program, *output.pin, slot.blocking, flush_denormals};
    common.insists_on_gpu = stage.device == DeviceChoice::kGpu;
    common.stealable = MayMoveTiles(stage);
    common.garbage = GarbageFor(prepared.tasks, attempt);
    try {
      const auto start = Clock::now();
      StageOutcome outcome = Dispatch(common, std::move(prepared), attempt, output);
      outcome.cost.seconds = std::chrono::duration<double>(Clock::now() - start).count();
      versions.NoteSize(output);
      slot.matrix = std::make_shared<const Matrix>(std::move(output));
      return outcome;
    } catch (const Error& error) {
      versions.PutBack(common.garbage);
      if (tries == kMostTries || !error.transient() || error.bad_copy()) throw;
    }
  }
}

// If one stage fails, the others are stopped.
std::vector<StageOutcome> RunWave(std::span<const Stage> stages, std::span<Slot> slots,
                                  const Cluster& cluster, bool flush_denormals,
                                  MemoryAdmission& admission, const Attempt& attempt) {
  FirstFailure failure;
  const CancellationPoint cancellation = [&] {
    attempt.cancellation()();
    failure.ThrowIfAny();
  };
  const Attempt together(attempt.membership(), attempt.view(), cancellation);
  std::vector<StageOutcome> outcomes(stages.size());
  attempt.view()->runtime->ForEach(stages.size(), [&](size_t n) {
    failure.Catch([&] {
      outcomes[n] = RunStage(stages[n], slots, cluster, flush_denormals, admission, together);
    });
  });
  failure.ThrowIfAny();
  return outcomes;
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

PlanOutcome RunPlan(const Plan& plan, const Cluster& cluster, bool flush_denormals,
                    MemoryAdmission& admission, const Attempt& attempt) {
  std::vector<Slot> slots = plan.slots;
  PlanOutcome outcome;
  for (const Range wave : plan.Waves()) {
    const auto stages = std::span(plan.stages).subspan(wave.begin, wave.size());
    std::vector<StageOutcome> outcomes =
        RunWave(stages, slots, cluster, flush_denormals, admission, attempt);
    for (size_t n = 0; const Stage& stage : stages) {
      auto& [cost, only_block] = outcomes[n++];
      outcome.costs.push_back(cost);
      if (!only_block.empty())
        outcome.only_blocks[slots[stage.output].matrix->blocks[0].object.id] =
            std::move(only_block);
      for (const SlotId finished : stage.last_reads) slots[finished].matrix = nullptr;
    }
  }
  attempt.cancellation()();  // a worker that is being drained must not be left with results
  for (const SlotId result : plan.results) outcome.results.push_back(ResultIn(slots[result]));
  return outcome;
}

}  // namespace cuboid
