#include "optimizer/context/plan_context.h"

#include <algorithm>
#include <numeric>

namespace cuboid {

std::vector<WorkerId> Cluster::ids() const {
  std::vector<WorkerId> all(workers.size());
  std::ranges::transform(workers, all.begin(), &Member::id);
  return all;
}

size_t Cluster::IndexOf(WorkerId worker) const {
  return std::ranges::find(workers, worker, &Member::id) - workers.begin();
}

double Cluster::SpeedOf(const Member& worker) const {
  // Smaller differences are noise in the measurement, which must not change a plan from run to run.
  constexpr double kAlike = 0.6;
  const double fastest =
      std::ranges::max_element(workers, {}, &Member::flops_per_second)->flops_per_second;
  return worker.flops_per_second >= kAlike * fastest ? fastest : worker.flops_per_second;
}

std::vector<double> Cluster::shares() const {
  std::vector<double> shares;
  shares.reserve(workers.size());
  for (const Member& worker : workers) shares.push_back(worker.threads * SpeedOf(worker));
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= total;
  return shares;
}

int64_t Cluster::threads() const {
  int64_t total = 0;
  for (const Member& worker : workers) total += worker.threads;
  return total;
}

double Cluster::total_memory_bytes() const {
  double total = 0;
  for (const Member& worker : workers) total += static_cast<double>(worker.memory_bytes);
  return total;
}

double Cluster::least_memory_bytes() const {
  return static_cast<double>(std::ranges::min(workers, {}, &Member::memory_bytes).memory_bytes);
}

double Cluster::tile_memory_bytes() const {
  const auto share = [](const Member& worker) {
    return static_cast<double>(worker.memory_bytes) / 2 / (worker.threads + 1);
  };
  return share(std::ranges::min(workers, {}, share));
}

}  // namespace cuboid
