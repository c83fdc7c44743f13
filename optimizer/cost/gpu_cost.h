#pragma once

#include <optional>
#include <span>

#include "optimizer/cost/worker_trace.h"

// What a worker's tasks take on its GPUs, and what they cost the CPU because of them.
namespace cuboid {

struct GpuEffort {
  GpuWork work;
  double seconds = 0;        // with fetching the result, which somebody will want
  bool result_stays = true;  // on the cards
};

// Empty if the worker has no card that can run them.
std::optional<GpuEffort> EffortOnGpus(const Stage& stage, std::span<const Task> tasks,
                                      const Itinerary& itinerary, Slots slots,
                                      const Cluster::Member& worker);

// What the CPU would have to fetch from the cards first.
GpuEffort EffortOfDownloads(const Stage& stage, std::span<const Task> tasks, Slots slots,
                            const Cluster::Member& worker);

}  // namespace cuboid
