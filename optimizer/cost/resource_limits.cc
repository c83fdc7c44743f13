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

// Adds the matrix's bytes on each worker that is up, times `sign`.
void AddBytesOf(const Matrix& matrix, double sign, const Cluster& cluster,
                std::vector<double>& bytes) {
  for (const BlockEntry& block : matrix.blocks) {
    for (const WorkerId holder : block.object.holders) {
      if (cluster.Has(holder))
        bytes[cluster.IndexOf(holder)] += sign * static_cast<double>(block.bytes);
    }
  }
}

// Of the plan's sources, what each worker has yet to read from its disk.
std::vector<double> ColdBytes(const Plan& plan, const std::map<WorkerId, Occupancy>& before,
                              const Cluster& cluster) {
  std::set<VersionId> seen;
  std::vector<double> cold(cluster.size());
  for (const Slot& slot : plan.slots) {
    if (slot.is_source && seen.insert(*slot.matrix->pin).second)
      AddBytesOf(*slot.matrix, 1, cluster, cold);
  }
  for (size_t n = 0; n < cold.size(); ++n) {
    for (const auto& [version, bytes] : before.at(cluster.workers[n].id).resident_bytes) {
      if (seen.contains(version)) cold[n] = std::max(0.0, cold[n] - static_cast<double>(bytes));
    }
  }
  return cold;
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
  std::vector<double> peaks;
  std::vector<double> added = ColdBytes(plan, before, cluster);
  for (const Range wave : plan.Waves()) {
    const auto stages = std::span(plan.stages).subspan(wave.begin, wave.size());
    std::vector<double> borrowed(added.size());
    for (const Stage& stage : stages) {
      AddBytesOf(*plan.slots[stage.output].matrix, 1, cluster, added);
      for (const auto& [worker, footprint] : stage.estimate.workers)
        borrowed[cluster.IndexOf(worker)] += footprint.borrowed_bytes;
    }
    double peak = 0;
    for (size_t n = 0; const Cluster::Member& worker : cluster.workers) {
      const double wanted = static_cast<double>(before.at(worker.id).used_bytes) +
                            (added[n] + borrowed[n]) * kRounding;
      // The rest is spilled.
      peak = std::max(peak, std::min(wanted, static_cast<double>(worker.memory_bytes)));
      ++n;
    }
    peaks.resize(wave.end, peak);
    for (const Stage& stage : stages) {
      for (const SlotId finished : stage.last_reads) {
        if (!plan.slots[finished].is_source)
          AddBytesOf(*plan.slots[finished].matrix, -1, cluster, added);
      }
    }
  }
  return peaks;
}

}  // namespace cuboid
