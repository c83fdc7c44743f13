#include "server/cluster/cluster_view.h"

#include <exception>
#include <mutex>
#include <vector>

#include "core/base/error.h"

namespace cuboid {

std::vector<WorkerId> ClusterView::ReplicaTargets() const {
  std::vector<WorkerId> targets = cluster.ids();
  std::erase_if(targets, [&](WorkerId worker) { return draining.contains(worker); });
  return targets;
}

void ClusterView::RequireWorkers() const {
  if (cluster.size() > 0) return;
  throw Error(ErrorCode::kUnavailable, "no worker is up",
              "start one with `cuboid worker --data DIR --join HOST:PORT`");
}

void ClusterView::RequireGpu(const CancellationPoint& cancellation) const {
  std::string reason;
  for (const auto& [worker, link] : links) {
    const GpuStatus gpus = link->Status(cancellation).gpus;
    if (!gpus.cards.empty()) return;
    if (reason.empty()) reason = gpus.why_none;
  }
  throw Error(ErrorCode::kArgument, "no worker has a GPU that it can use: " + reason);
}

void ClusterView::OnEach(std::span<const WorkerId> workers,
                         const std::function<void(WorkerId, WorkerLink&)>& call) const {
  std::mutex mutex;
  std::exception_ptr first_failure;
  runtime->ForEach(workers.size(), [&](size_t n) {
    try {
      call(workers[n], *links.at(workers[n]));
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex);
      if (!first_failure) first_failure = std::current_exception();
    }
  });
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace cuboid
