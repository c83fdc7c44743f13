#pragma once

#include <atomic>
#include <cstdint>

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {

// The metadata in which a coordinator gives its epoch with each call to a worker.
inline constexpr const char* kEpochHeader = "cuboid-epoch";

// Keeps a deposed coordinator from a worker. It lets in one epoch: the newest that has greeted the
// worker since it started. Thread-safe.
class Fence {
 public:
  // Throws if a newer one has.
  void Raise(uint64_t epoch) {
    for (uint64_t seen = epoch_; seen < epoch && !epoch_.compare_exchange_weak(seen, epoch);) {
    }
    Check(epoch);
  }

  void Check(uint64_t epoch) const {
    if (epoch == epoch_) return;
    throw Error(ErrorCode::kUnavailable,
                epoch < epoch_
                    ? Format("the worker follows a newer coordinator, of epoch {} and not {}",
                             epoch_.load(), epoch)
                    : "the worker has not joined this coordinator since it started")
        .Transient();
  }

 private:
  std::atomic<uint64_t> epoch_ = 0;
};

}  // namespace cuboid
