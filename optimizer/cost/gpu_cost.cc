#include "optimizer/cost/gpu_cost.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/device/gpu_programs.h"
#include "core/device/subcuboid_split.h"
#include "core/device/task_cuboid.h"

namespace cuboid {
namespace {

// A card's other work is bound by its memory, and is taken as this part of its dense rate.
constexpr double kSparseEfficiency = 0.02;
constexpr double kFlopsPerByte = 40;
constexpr double kSecondsPerTile = 50e-6;

// The bytes of the distinct blocks that some tasks read, by where they are.
struct Reads {
  double on_cards = 0;
  double only_on_cards = 0;
  double elsewhere = 0;
};

Reads ReadsOf(const Stage& stage, std::span<const Task> tasks, Slots slots, WorkerId worker) {
  std::map<VersionId, const Slot*> cached;
  for (const StageInput& input : stage.inputs) {
    for (const View::Part& part : input.view.parts) {
      const Slot& slot = slots[part.slot];
      if (slot.on_cards.contains(worker) && !slot.matrix->blocks.empty())
        cached[slot.matrix->blocks.front().object.id.version] = &slot;
    }
  }
  Reads reads;
  std::set<ObjectId> seen;
  for (const Task& task : tasks) {
    for (const SubmatrixRef& input : task.inputs) {
      for (const SliceRef& slice : input.slices) {
        if (!seen.insert(slice.block.id).second) continue;
        const auto slot = cached.find(slice.block.id.version);
        const bool on_cards = slot != cached.end() && slice.block.holder == worker;
        (on_cards ? reads.on_cards : reads.elsewhere) += static_cast<double>(slice.bytes);
        if (on_cards && !slot->second->is_source)
          reads.only_on_cards += static_cast<double>(slice.bytes);
      }
    }
  }
  return reads;
}

// All of the worker's cards as one, with the memory of the smallest.
CardInfo Pooled(const Cluster::Member& worker) {
  CardInfo all{.memory_bytes = worker.cards.front().memory_bytes};
  for (const CardInfo& card : worker.cards) {
    all.memory_bytes = std::min(all.memory_bytes, card.memory_bytes);
    all.float64_flops += card.float64_flops;
    all.float32_flops += card.float32_flops;
    all.pcie_bytes_per_second += card.pcie_bytes_per_second;
  }
  return all;
}

double SecondsOfKernels(const Stage& stage, const WorkerTrace& trace, ElementType type,
                        const CardInfo& card) {
  const bool sparse = std::ranges::any_of(stage.products, [](const PlannedProduct& product) {
    return std::ranges::any_of(product.node->operands, &Node::sparse);
  });
  double seconds = kSecondsPerTile * static_cast<double>(trace.graph.groups.size());
  for (size_t n = 0; n < trace.costs.size(); ++n) {
    const auto& work = trace.graph.jobs[n].work;
    // A card adds up in its own way.
    if (!std::holds_alternative<TileJob>(work) && !std::holds_alternative<RoundJob>(work)) continue;
    seconds += trace.costs[n].flops / (card.flops(type) * (sparse ? kSparseEfficiency : 1)) +
               trace.costs[n].scratch_bytes * kFlopsPerByte / card.float64_flops;
  }
  return seconds;
}

}  // namespace

std::optional<GpuCost> CostOnGpus(const Stage& stage, std::span<const Task> tasks,
                                  const WorkerTrace& trace, Slots slots,
                                  const Cluster::Member& worker) {
  if (worker.cards.empty() || !RunsOnGpu(stage.program)) return std::nullopt;
  const CardInfo card = Pooled(worker);
  // A sparse product's split depends on its terms, which only the worker counts.
  GpuCost cost{.work = {.tasks = std::ssize(tasks)},
               .result_stays = SparseProductOf(stage.program) == nullptr};
  double replicated_bytes = 0;  // what Equation 6 moves beyond one copy of A and B
  for (const Task& task : tasks) {
    if (SparseProductOf(stage.program) != nullptr) break;
    const ProductSize size = gpu::TaskCuboid(stage.program, task).Size();
    const std::optional<SubcuboidPlan> plan =
        PlanSubcuboids(size, static_cast<double>(card.memory_bytes));
    if (!plan) return std::nullopt;
    cost.work.Add({.subcuboids = plan->split});
    cost.result_stays = cost.result_stays && plan->resident;
    replicated_bytes += TransferCost(size, plan->split) - TransferCost(size, {});
  }
  double written = 0;
  for (const BlockEntry& block : trace.writes) written += static_cast<double>(block.bytes);
  const Reads reads = ReadsOf(stage, tasks, slots, worker.id);
  const double uploaded =
      reads.elsewhere + replicated_bytes + (cost.result_stays ? 0 : reads.on_cards);
  cost.work.pcie_bytes = uploaded + (cost.result_stays ? 0 : written);
  // Uploads overlap products.
  cost.seconds = std::max(SecondsOfKernels(stage, trace, slots[stage.output].type.element, card),
                          uploaded / card.pcie_bytes_per_second) +
                 written / card.pcie_bytes_per_second;
  return cost;
}

GpuCost CostOfDownloads(const Stage& stage, std::span<const Task> tasks, Slots slots,
                        const Cluster::Member& worker) {
  if (worker.cards.empty()) return {.result_stays = false};
  const Reads reads = ReadsOf(stage, tasks, slots, worker.id);
  // A source that is on a card may have no copy on the host either.
  return {{.pcie_bytes = reads.only_on_cards},
          reads.on_cards / Pooled(worker).pcie_bytes_per_second,
          false};
}

}  // namespace cuboid
