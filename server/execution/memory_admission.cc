#include "server/execution/memory_admission.h"

#include <algorithm>

#include "core/base/finally.h"
#include "optimizer/cost/simulator.h"

namespace cuboid {

MemoryAdmission::Reservation::Reservation(MemoryAdmission& admission, const StageEstimate& stage,
                                          const Cluster& cluster,
                                          const CancellationPoint& cancellation)
    : admission_(admission) {
  constexpr double kSmallShare = 0.01;
  constexpr double kOverdraft = 0.05;
  std::map<WorkerId, double> limits;

  for (const auto& [worker, footprint] : stage.workers) {
    const double usable = limits[worker] = UsableBytes(cluster.workers[cluster.IndexOf(worker)]);
    bytes_[worker] = static_cast<int64_t>(std::min(footprint.working_bytes, usable));
    small_ = small_ && footprint.working_bytes <= kSmallShare * usable;
  }
  // Small stages have the overdraft to themselves, so that neither kind can starve the other.
  const auto may_start = [&] {
    const bool is_next = admission_.queue_.empty() || admission_.queue_.front() == this;
    return std::ranges::all_of(bytes_, [&](const auto& wanted) {
      Reserved then = admission_.reserved_[wanted.first];
      (small_ ? then.small_bytes : then.large_bytes) += wanted.second;
      const double limit = limits[wanted.first];
      const double excess =
          std::max(0.0, static_cast<double>(then.small_bytes) - kOverdraft * limit);
      return (small_ && excess == 0) ||
             (is_next && static_cast<double>(then.large_bytes) + excess <= limit);
    });
  };
  std::unique_lock lock(admission_.mutex_);
  if (!small_) admission_.queue_.push_back(this);
  const Finally leave_queue([&] {
    if (!lock) lock.lock();
    if (admission_.queue_.remove(this) > 0) admission_.released_.notify_all();
  });
  while (!admission_.released_.wait_for(lock, kCancellationInterval, may_start)) {
    lock.unlock();
    cancellation();
    lock.lock();
  }
  BookLocked(1);
}

void MemoryAdmission::Reservation::BookLocked(int64_t sign) const {
  for (const auto& [worker, bytes] : bytes_) {
    Reserved& reserved = admission_.reserved_[worker];
    (small_ ? reserved.small_bytes : reserved.large_bytes) += sign * bytes;
  }
}

MemoryAdmission::Reservation::~Reservation() {
  const std::scoped_lock lock(admission_.mutex_);
  BookLocked(-1);
  admission_.released_.notify_all();
}

}  // namespace cuboid
