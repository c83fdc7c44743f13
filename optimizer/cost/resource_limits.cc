#include "optimizer/cost/resource_limits.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

// The pool rounds a block's size up by at most this much.
constexpr double kRounding = 17.0 / 16;

void RequireRoom(const std::string& what, double bytes, bool estimated,
                 const PlanContext& context) {
  const double memory = context.cluster.total_memory_bytes();
  if (bytes <= memory) return;
  const double disk = context.disk_bytes();
  if (bytes <= memory + disk) return;
  throw Error(ErrorCode::kLimit,
              Format("{} needs {}{}, and the workers have {} of memory and {} of disk", what,
                     estimated ? "an estimated " : "", FormatBytes(bytes), FormatBytes(memory),
                     FormatBytes(disk)));
}

double BytesOn(WorkerId worker, const Matrix& matrix) {
  int64_t bytes = 0;
  for (const BlockEntry& block : matrix.blocks)
    bytes += std::ranges::count(block.object.holders, worker) * block.bytes;
  return static_cast<double>(bytes);
}

// Of the plan's sources, what the worker has yet to read from its disk.
double ColdBytes(const Plan& plan, WorkerId worker, const Occupancy& occupancy) {
  std::set<VersionId> seen;
  double cold = 0;
  for (const Slot& slot : plan.slots) {
    if (!slot.is_source || !seen.insert(*slot.matrix->pin).second) continue;
    const auto resident = occupancy.resident_bytes.find(*slot.matrix->pin);
    cold += BytesOn(worker, *slot.matrix);
    if (resident != occupancy.resident_bytes.end()) cold -= static_cast<double>(resident->second);
  }
  return std::max(cold, 0.0);
}

}  // namespace

void RequireRoomFor(const Node& node, const PlanContext& context) {
  const bool estimated =
      node.sparse() && (node.As<op::Product>() != nullptr || node.As<op::Generate>() != nullptr);
  if (!node.sparse() || estimated)
    RequireRoom(DescribeWithShape(node), node.bytes(), estimated, context);
}

void RequireRoomFor(const Plan& plan, const PlanContext& context) {
  const auto dense_bytes = [&](SlotId id) {
    const Slot& slot = plan.slots[id];
    return slot.is_source || slot.type.kind == Kind::kSparse
               ? 0
               : static_cast<double>(slot.matrix->bytes());
  };
  double live = 0;
  for (const Stage& stage : plan.stages) {
    live += dense_bytes(stage.output);
    RequireRoom(stage.description + ", with the results before it,", live, /*estimated=*/false,
                context);
    for (const SlotId finished : stage.last_reads) live -= dense_bytes(finished);
  }
}

void RequireMemoryFor(const Stage& stage, const PlanContext& context) {
  const PlanSettings& settings = context.settings;
  for (const auto& [id, footprint] : stage.estimate.workers) {
    const int64_t memory = context.cluster.workers[context.cluster.IndexOf(id)].memory_bytes;
    if (footprint.least_bytes <= static_cast<double>(memory)) continue;
    const bool forced =
        settings.method != MultiplyMethod::kAuto || settings.split || settings.block_size;
    throw Error(ErrorCode::kLimit,
                Format("one task of {} needs {} of memory, and worker {} has {}", stage.description,
                       FormatBytes(footprint.least_bytes), id, FormatBytes(memory)),
                forced ? "SET multiply_method, cuboid and block_size to 'auto'" : "raise --memory");
  }
}

std::vector<double> PeakMemoryByStage(const Plan& plan, const std::map<WorkerId, Occupancy>& before,
                                      const Cluster& cluster) {
  std::vector<double> peaks(plan.stages.size());
  for (const Cluster::Member& worker : cluster.workers) {
    const Occupancy& occupancy = before.at(worker.id);
    double added = ColdBytes(plan, worker.id, occupancy);
    for (size_t n = 0; n < peaks.size(); ++n) {
      const Stage& stage = plan.stages[n];
      added += BytesOn(worker.id, *plan.slots[stage.output].matrix);
      const auto footprint = stage.estimate.workers.find(worker.id);
      const double borrowed =
          footprint != stage.estimate.workers.end() ? footprint->second.borrowed_bytes : 0;
      const double wanted =
          static_cast<double>(occupancy.used_bytes) + (added + borrowed) * kRounding;
      // The rest is spilled.
      peaks[n] = std::max(peaks[n], std::min(wanted, static_cast<double>(worker.memory_bytes)));
      for (const SlotId finished : stage.last_reads) {
        if (!plan.slots[finished].is_source)
          added -= BytesOn(worker.id, *plan.slots[finished].matrix);
      }
    }
  }
  return peaks;
}

}  // namespace cuboid
