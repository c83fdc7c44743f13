#pragma once

#include <functional>
#include <optional>

#include "core/base/cached_thread_pool.h"
#include "core/base/cancellation.h"
#include "core/base/object.h"
#include "core/base/thread_pool.h"
#include "core/data/block.h"

namespace cuboid {

// What a worker lends to a batch. The functions are called from several threads at once.
struct ExecutionContext {
  WorkerId worker;
  ThreadPool& compute_threads;
  CachedThreadPool* fetch_threads;  // without them, the thread that received the batch fetches
  MemoryPool& memory;
  // One of this worker's own blocks, if that takes no waiting.
  std::function<std::optional<Block>(const ObjectId&)> find_in_memory;
  // Any object, from its holder.
  std::function<Buffer(const ObjectRef&)> fetch;
  std::function<void(const ObjectId&, const Block&)> keep;
  CancellationPoint cancellation;
};

}  // namespace cuboid
