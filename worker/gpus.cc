#include "worker/gpus.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "gpu/device/loader.h"

namespace cuboid {
namespace {

bool AsksForStrassen(const Step& step) {
  const auto* product = std::get_if<MultiplyStep>(&step);
  return product != nullptr && product->strassen;
}

}  // namespace

Gpus::Gpus(std::optional<gpu::Options> options, MemoryPool& memory, BufferPool& objects)
    : options_(std::move(options)), memory_(memory), objects_(objects) {
  if (!options_) return;
  if (!options_->cards.empty()) {
    OpenOrThrow();
    return;
  }
  try {
    gpu::FindPlugin();
    unopened_ = true;
  } catch (const Error& error) {
    why_none_ = error.what();
  }
}

void Gpus::Open() {
  const std::scoped_lock lock(opening_);
  if (!unopened_) return;
  try {
    OpenOrThrow();
  } catch (const Error& error) {
    why_none_ = error.what();
  }
  unopened_ = false;
  Log(LogLevel::kInfo, "GPUs: " + Status().Describe());
}

void Gpus::OpenOrThrow() {
  owned_ = std::make_unique<gpu::Accelerator>(
      *options_, memory_,
      [this](const ObjectId& id, const Block& block) { objects_.Insert(id, block); });
  why_none_ = "every card has failed";
  accelerator_ = owned_.get();
}

TaskBatch Gpus::Run(const TaskBatch& batch, const ExecutionContext& context, BatchReport& report) {
  TaskBatch rest{batch.program, batch.output, batch.output_blocking, batch.flush_denormals};
  rest.tiles_ahead = batch.tiles_ahead;
  const gpu::Host host{context.fetch, context.cancellation,
                       [&](const Task& task) { rest.tasks.push_back(task); }};
  const gpu::Report done =
      owned_->Run(batch, host, std::ranges::any_of(batch.program.steps, AsksForStrassen));

  const int64_t moved = done.bytes_to_device + done.bytes_from_device;
  batch_bytes_ += moved;
  fallbacks_ += done.cpu_tasks;
  report.blocks = done.blocks;
  report.flops = done.flops;
  report.gpu.Add(
      {done.gpu_tasks + done.cpu_tasks, done.cpu_tasks, done.subcuboids, Real(moved), done.calls});
  return rest;
}

std::optional<Buffer> Gpus::Download(const ObjectId& id) {
  std::optional<Buffer> block = any() ? owned_->Find(id) : std::nullopt;
  if (block) downloaded_bytes_ += std::ssize(*block);
  return block;
}

std::vector<ObjectId> Gpus::Unsaved() const {
  return any() ? owned_->Unsaved() : std::vector<ObjectId>();
}

void Gpus::Erase(VersionId version) {
  if (any()) owned_->Erase(version);
}

GpuStatus Gpus::Status() const {
  if (unopened_) return {.unopened = true};
  if (!any()) return {.why_none = why_none_};
  return {owned_->cards(), why_none_, owned_->Versions(), batch_bytes_ + downloaded_bytes_,
          fallbacks_};
}

}  // namespace cuboid
