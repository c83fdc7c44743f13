#pragma once

#include <algorithm>
#include <mutex>

#include "core/task/task.h"

namespace cuboid {

// How many of its tiles a running batch may still begin. Thread-safe.
class TileQuota {
 public:
  explicit TileQuota(const TaskBatch& batch) {
    for (const Task& task : batch.tasks) progress_.limit += std::ssize(task.tiles);
  }

  // The next ones, all or none.
  bool Begin(int64_t tiles) {
    const std::scoped_lock lock(mutex_);
    if (progress_.begun + tiles > progress_.limit) return false;
    progress_.begun += tiles;
    return true;
  }

  void Finish() {
    const std::scoped_lock lock(mutex_);
    ++progress_.finished;
  }

  BatchProgress Truncate(int64_t tiles) {
    const std::scoped_lock lock(mutex_);
    progress_.limit = std::clamp(tiles, progress_.begun, progress_.limit);
    return progress_;
  }

 private:
  std::mutex mutex_;
  BatchProgress progress_;
};

}  // namespace cuboid
