#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "core/base/thread_pool.h"
#include "core/data/block.h"
#include "gpu/arrays.h"

// Copies over PCIe. Blocks lie in pageable memory, so they pass through a few pinned buffers: the
// host fills or empties one while the card works on another.
namespace cuboid::gpu {

// A stream, and the pinned buffers that it uses in turn.
class Staging {
 public:
  static constexpr int64_t kSlots = 4;
  struct Slot {
    DeviceMemory pinned;
    std::shared_ptr<const Event> copied;  // the last copy over PCIe that used it
  };

  Staging(Device& device, int64_t slot_bytes, ThreadPool& copiers);

  Stream& stream() { return *stream_; }
  int64_t slot_bytes() const { return slot_bytes_; }
  // The slot that was used longest ago, once the card is done with it.
  Slot& Next();
  // On several threads, since one cannot keep up with PCIe.
  void Copy(std::byte* to, const std::byte* from, int64_t bytes);

 private:
  int64_t slot_bytes_;
  ThreadPool& copiers_;
  std::array<Slot, kSlots> slots_;
  int64_t turn_ = 0;
  std::unique_ptr<Stream> stream_;  // last, so that its copies end before the slots do
};

// Queues the copy on the staging's stream. The bytes may be released on return.
void Upload(Staging& staging, std::byte* to, std::span<const std::byte> bytes);

// Its calls wait for the data. Thread-safe, and independent of whatever else the card is doing.
class Downloader {
 public:
  Downloader(Device& device, int64_t slot_bytes, ThreadPool& copiers)
      : staging_(device, slot_bytes, copiers) {}

  // The matrix must be row-major.
  Block Download(const Dense& matrix, MemoryPool& pool);
  // Bytes that no queued work writes.
  Buffer Download(const void* from, int64_t bytes, MemoryPool& pool);

 private:
  void Gather(std::byte* to, const std::byte* from, int64_t width, int64_t rows, int64_t pitch);

  std::mutex mutex_;
  Staging staging_;
};

}  // namespace cuboid::gpu
