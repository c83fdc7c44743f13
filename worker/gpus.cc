#include "worker/gpus.h"

#include <algorithm>

#include "core/base/error.h"

namespace cuboid {
namespace {

bool AsksForStrassen(const Step& step) {
  const auto* product = std::get_if<MultiplyStep>(&step);
  return product != nullptr && product->strassen;
}

}  // namespace

Gpus::Gpus(const std::optional<gpu::Options>& options, MemoryPool& memory, BufferPool& objects)
    : memory_(memory) {
  if (!options) return;
  try {
    accelerator_ = std::make_unique<gpu::Accelerator>(
        *options, memory,
        [&objects](const ObjectId& id, const Block& block) { objects.Insert(id, block.buffer()); });
    why_none_ = "every card has failed";
  } catch (const Error& error) {
    if (!options->cards.empty()) throw;
    why_none_ = error.what();
  }
}

TaskBatch Gpus::Run(const TaskBatch& batch, const ExecutionContext& context, BatchReport& report) {
  TaskBatch rest = batch;
  rest.tasks.clear();
  const gpu::Host host{context.fetch, context.cancellation,
                       [&](const Task& task) { rest.tasks.push_back(task); }};
  const gpu::Report done =
      accelerator_->Run(batch, host, std::ranges::any_of(batch.program.steps, AsksForStrassen));

  const int64_t moved = done.bytes_to_device + done.bytes_from_device;
  batch_bytes_ += moved;
  report.blocks = done.blocks;
  report.flops = done.flops;
  report.gpu.Add({done.gpu_tasks + done.cpu_tasks, done.cpu_tasks, done.subcuboids,
                  static_cast<double>(moved)});
  return rest;
}

std::optional<Buffer> Gpus::Download(const ObjectId& id) {
  std::optional<Buffer> block = any() ? accelerator_->Find(id, memory_) : std::nullopt;
  if (block) downloaded_bytes_ += std::ssize(*block);
  return block;
}

void Gpus::Erase(VersionId version) {
  if (any()) accelerator_->Erase(version);
}

GpuStatus Gpus::Status() const {
  if (!any()) return {.why_none = why_none_};
  return {accelerator_->cards(), why_none_, accelerator_->Versions(),
          batch_bytes_ + downloaded_bytes_};
}

}  // namespace cuboid
