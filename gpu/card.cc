#include "gpu/card.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/text.h"

namespace cuboid::gpu {
namespace {

// Bounds the events, and the time that a cancelled statement's work goes on.
constexpr size_t kMostInFlight = 256;
// A library may want some workspace however small the subcuboid.
constexpr int64_t kWorkspaceOverdraft = 16 << 20;
constexpr int64_t kIndexBytes = sizeof(int32_t);

int64_t SlotBytes(int64_t budget_bytes) {
  return std::clamp<int64_t>(budget_bytes / 256, kDeviceAlignment, 4 << 20);
}

}  // namespace

Card::Card(std::unique_ptr<Device> device, int64_t budget_bytes, ThreadPool& copiers,
           MemoryPool& pool, const Keeper& keep)
    : device_(std::move(device)),
      budget_bytes_(budget_bytes),
      pool_(pool),
      cache_(
          [this, &keep](const ObjectId& id, const Dense& result) { keep(id, Download(result)); }),
      uploads_(*device_, SlotBytes(budget_bytes), copiers),
      downloads_(*device_, SlotBytes(budget_bytes), copiers) {
  for (int64_t n = 0; n < kComputeStreams; ++n) compute_.push_back(device_->NewStream());
  UseStream(0);
}

std::optional<Block> Card::FindResult(const ObjectId& id, MemoryPool& pool) {
  const std::optional<Dense> result = cache_.FindResult(id);
  return result ? std::optional(downloads_.Download(*result, pool)) : std::nullopt;
}

AllocationPtr Card::Allocate(int64_t bytes, int64_t overdraft_bytes) {
  bytes = RoundUp(std::max<int64_t>(bytes, 1), kDeviceAlignment);
  const int64_t limit = budget_bytes_ + overdraft_bytes;
  while (bytes <= limit) {
    if (used_bytes_ + bytes <= limit) {
      try {
        return std::make_shared<Allocation>(device_->Allocate(bytes), bytes, used_bytes_);
      } catch (const DeviceFull&) {
        // Another process has taken some of the budget.
        if (in_flight_.empty() && !cache_.Evict()) throw;
        if (!in_flight_.empty()) RetireOldest();
        continue;
      }
    }
    if (!in_flight_.empty()) {
      RetireOldest();
    } else if (cache_.Evict()) {
      // With just enough, every later allocation would wait for the card to go idle too.
      MakeRoom(bytes + budget_bytes_ / 8);
    } else {
      break;
    }
  }
  throw DeviceFull(FormatBytes(bytes) + " more is needed, and " + FormatBytes(used_bytes_.load()) +
                   " of " + FormatBytes(budget_bytes_) + " is in use");
}

Dense Card::AllocateDense(Shape shape, ElementType type, int64_t row_alignment) {
  if (shape.area() > static_cast<double>(budget_bytes_)) {
    throw DeviceFull("a dense " + FormatShape(shape) + " matrix does not fit");
  }
  const int64_t row_bytes = RoundUp(shape.cols * SizeOf(type), row_alignment);
  const AllocationPtr memory = Allocate(shape.rows * row_bytes);
  return {memory, {memory->data(), type, false, shape.rows, shape.cols, row_bytes / SizeOf(type)}};
}

Sparse Card::AllocateSparse(Shape shape, int64_t cells, ElementType type) {
  if (cells == 0) return {nullptr, {type, shape.rows, shape.cols}};
  const int64_t columns_at = RoundUp((shape.rows + 1) * kIndexBytes, kDeviceAlignment);
  const int64_t values_at = columns_at + RoundUp(cells * kIndexBytes, kDeviceAlignment);
  const AllocationPtr memory = Allocate(values_at + cells * SizeOf(type));
  std::byte* base = memory->data();
  return {memory,
          {type, shape.rows, shape.cols, cells, reinterpret_cast<int32_t*>(base),
           reinterpret_cast<int32_t*>(base + columns_at), base + values_at}};
}

void Card::MakeRoom(int64_t bytes) {
  while (used_bytes_ + bytes > budget_bytes_) {
    if (!cache_.Evict()) return;
  }
}

Dense Card::Upload(const Block& dense) {
  const Dense matrix = AllocateDense(dense.shape(), dense.type());
  const auto cells = WithElement(dense.type(), [&]<typename T>() {
    return std::as_bytes(std::span(dense.dense<T>().data, dense.cells()));
  });
  SubmitTo(uploads_.stream(), matrix.memory, {},
           [&](Stream&, const Workspace&) { Send(matrix.view.data, cells); });
  return matrix;
}

Sparse Card::Upload(const HostCsr& sparse) {
  const Sparse matrix = AllocateSparse(sparse.shape, sparse.cells(), sparse.type);
  if (!matrix.memory) return matrix;
  SubmitTo(uploads_.stream(), matrix.memory, {}, [&](Stream&, const Workspace&) {
    Send(reinterpret_cast<std::byte*>(matrix.view.offsets), std::as_bytes(sparse.offsets));
    Send(reinterpret_cast<std::byte*>(matrix.view.columns), std::as_bytes(sparse.columns));
    Send(matrix.view.values, sparse.values);
  });
  return matrix;
}

void Card::Send(std::byte* to, std::span<const std::byte> bytes) {
  gpu::Upload(uploads_, to, bytes);
  traffic_.to_device += std::ssize(bytes);
}

Block Card::Download(const Dense& row_major) {
  Block block = downloads_.Download(row_major, pool_);
  traffic_.from_device += block.cells() * SizeOf(block.type());
  return block;
}

Buffer Card::Download(const void* from, int64_t bytes) {
  Buffer buffer = downloads_.Download(from, bytes, pool_);
  traffic_.from_device += bytes;
  return buffer;
}

void Card::SubmitTo(Stream& stream, const AllocationPtr& written, std::vector<AllocationPtr> used,
                    const Work& work) {
  while (!in_flight_.empty() &&
         (in_flight_.size() >= kMostInFlight || in_flight_.front().done->Passed())) {
    RetireOldest();
  }
  if (written) used.push_back(written);
  for (const AllocationPtr& memory : used) {
    if (memory->written && memory->writer != &stream) stream.After(*memory->written);
  }
  std::shared_ptr<const Event> done;
  try {
    work(stream, [&](int64_t bytes) {
      return used.emplace_back(Allocate(bytes, kWorkspaceOverdraft))->data();
    });
    done = stream.Record();
  } catch (const std::exception&) {
    // A part of the work may be queued, and its memory is about to go.
    stream.Record()->Wait();
    throw;
  }
  if (written) {
    written->written = done;
    written->writer = &stream;
  }
  in_flight_.push_back({std::move(done), std::move(used)});
}

void Card::RetireOldest() {
  in_flight_.front().done->Wait();
  in_flight_.pop_front();
}

void Card::Drain() {
  while (!in_flight_.empty()) RetireOldest();
  // Tells a broken device even if nothing was queued.
  stream_->Record()->Wait();
}

}  // namespace cuboid::gpu
