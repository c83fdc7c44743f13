#include "server/memory_ledger.h"

#include <algorithm>

#include "core/finally.h"
#include "optimizer/simulator.h"

namespace cuboid {

MemoryLedger::Reservation::Reservation(MemoryLedger& ledger, const Forecast& stage,
                                       const Cluster& cluster,
                                       const CancellationPoint& cancellation)
    : ledger_(ledger) {
  constexpr double kSmallShare = 0.01;
  constexpr double kOverdraft = 0.05;
  std::map<WorkerId, double> limits;
  bool small = true;
  for (const auto& [worker, footprint] : stage.workers) {
    const double usable = limits[worker] = UsableBytes(cluster.workers[cluster.IndexOf(worker)]);
    bytes_[worker] = static_cast<int64_t>(std::min(footprint.working_bytes, usable));
    small = small && footprint.working_bytes <= kSmallShare * usable;
  }
  const auto may_start = [&] {
    return (small || ledger_.queue_.front() == this) &&
           std::ranges::all_of(bytes_, [&](const auto& wanted) {
             return static_cast<double>(ledger_.reserved_bytes_[wanted.first] + wanted.second) <=
                    limits[wanted.first] * (small ? 1 + kOverdraft : 1);
           });
  };
  std::unique_lock lock(ledger_.mutex_);
  if (!small) ledger_.queue_.push_back(this);
  const Finally leave_queue([&] {
    if (!lock) lock.lock();
    if (ledger_.queue_.remove(this) > 0) ledger_.released_.notify_all();
  });
  while (!ledger_.released_.wait_for(lock, kCancellationInterval, may_start)) {
    lock.unlock();
    cancellation();
    lock.lock();
  }
  for (const auto& [worker, bytes] : bytes_) ledger_.reserved_bytes_[worker] += bytes;
}

MemoryLedger::Reservation::~Reservation() {
  const std::scoped_lock lock(ledger_.mutex_);
  for (const auto& [worker, bytes] : bytes_) ledger_.reserved_bytes_[worker] -= bytes;
  ledger_.released_.notify_all();
}

}  // namespace cuboid
