#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "gpu/accelerator.h"
#include "net/worker_link.h"
#include "storage/buffer_pool.h"
#include "worker/execution_context.h"

namespace cuboid {

// A worker's GPUs, of which there may be none. Blocks that they evict go to `objects`. Thread-safe.
class Gpus {
 public:
  // Without `options` it uses none. Throws only if they name cards that it cannot open.
  Gpus(const std::optional<gpu::Options>& options, MemoryPool& memory, BufferPool& objects);

  bool any() const { return accelerator_ != nullptr; }

  // Runs what it can of the batch, adds that to the report, and returns the rest.
  TaskBatch Run(const TaskBatch& batch, const ExecutionContext& context, BatchReport& report);

  // Fetches a block that only a card has.
  std::optional<Buffer> Download(const ObjectId& id);
  void Erase(VersionId version);
  GpuStatus Status() const;
  int64_t downloaded_bytes() const { return downloaded_bytes_; }

 private:
  MemoryPool& memory_;
  std::unique_ptr<gpu::Accelerator> accelerator_;
  std::string why_none_ = "--gpus is 'none'";
  std::atomic<int64_t> batch_bytes_ = 0;  // that batches moved over PCIe
  std::atomic<int64_t> downloaded_bytes_ = 0;
};

}  // namespace cuboid
