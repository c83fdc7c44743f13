#pragma once

#include <algorithm>
#include <mutex>

#include "core/task/task.h"

namespace cuboid {

// How many of its tiles a running batch may still begin. Thread-safe.
class TileQuota {
 public:
  explicit TileQuota(const TaskBatch& batch) {
    for (const Task& task : batch.tasks) headway_.limit += std::ssize(task.tiles);
  }

  // The next ones, all or none.
  bool Begin(int64_t tiles) {
    const std::scoped_lock lock(mutex_);
    if (headway_.begun + tiles > headway_.limit) return false;
    headway_.begun += tiles;
    return true;
  }

  void Finish() {
    const std::scoped_lock lock(mutex_);
    ++headway_.finished;
  }

  Headway Curtail(int64_t tiles) {
    const std::scoped_lock lock(mutex_);
    headway_.limit = std::clamp(tiles, headway_.begun, headway_.limit);
    return headway_;
  }

 private:
  std::mutex mutex_;
  Headway headway_;
};

}  // namespace cuboid
