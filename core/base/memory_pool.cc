#include "core/base/memory_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

#include "core/base/check.h"
#include "core/base/error.h"
#include "core/base/geometry.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr int64_t kSmallestMapping = 128 << 10;
constexpr int64_t kHugePageBytes = 2 << 20;
// How far idle pages may take the resident size beyond the most that was ever in use.
constexpr int64_t kIdleSlackBytes = 64 << 20;

// Mappings come in sixteen sizes per power of two, so that a freed one often fits the next request.
int64_t Charged(size_t bytes) {
  const auto size = static_cast<int64_t>(bytes);
  if (size < kSmallestMapping) return size;
  const auto step = static_cast<int64_t>(std::bit_floor(bytes) / 16);
  return CeilDiv(size, step) * step;
}

void RaiseTo(std::atomic<int64_t>& most, int64_t value) {
  for (int64_t known = most; known < value && !most.compare_exchange_weak(known, value);) {
  }
}

// Only the aligned stretches of a mapping get huge pages, and each saves 511 page faults.
void* MapPages(int64_t bytes) {
  const int64_t slack = bytes < kHugePageBytes ? 0 : kHugePageBytes;
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;
  const auto before = static_cast<int64_t>(-std::bit_cast<uintptr_t>(mapped) % kHugePageBytes);
  std::byte* address = static_cast<std::byte*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(address + bytes, slack - before);
  madvise(address, bytes, MADV_HUGEPAGE);
  return address;
}

}  // namespace

MemoryPool::~MemoryPool() {
  for (const Mapping& mapping : idle_) munmap(mapping.address, mapping.bytes);
}

Buffer MemoryPool::Allocate(size_t bytes) {
  auto* data = static_cast<std::byte*>(allocate(bytes, kAlignment));
  return {{data, [this, bytes](std::byte* freed) { deallocate(freed, bytes, kAlignment); }},
          bytes,
          *this};
}

Buffer MemoryPool::Copy(std::span<const std::byte> bytes) {
  Buffer buffer = Allocate(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return buffer;
}

void MemoryPool::Reserve(int64_t bytes) {
  while (true) {
    const int64_t frees_before = frees_;
    int64_t used = used_bytes_;
    while (bytes <= limit_bytes_ - used) {
      if (!used_bytes_.compare_exchange_weak(used, used + bytes)) continue;
      RaiseTo(peak_bytes_, used + bytes);
      RaiseTo(high_water_bytes_, used + bytes);
      return;
    }
    // There may have been nothing to reclaim because another thread had just done so.
    if (!(reclaim_ && reclaim_()) && frees_ == frees_before) {
      throw Error(ErrorCode::kLimit,
                  Format("out of memory: {} more is needed, and {} of {} is in use",
                         FormatBytes(bytes), FormatBytes(used), FormatBytes(limit_bytes_)),
                  "raise --memory, or add workers");
    }
  }
}

bool MemoryPool::IsCrowded() const {
  return idle_bytes_ > 0 &&
         used_bytes_ + idle_bytes_ > std::min(limit_bytes_, high_water_bytes_ + kIdleSlackBytes);
}

// An idle mapping of this size. If there is none, and the others must make room, the next larger
// one is cut to size: its pages need not be faulted in and cleared again.
void* MemoryPool::TakeIdle(int64_t bytes) {
  std::unique_lock lock(idle_mutex_);
  const auto nearest = idle_by_size_.lower_bound(bytes);
  if (nearest == idle_by_size_.end() || (nearest->first > bytes && !IsCrowded())) return nullptr;
  const Mapping mapping = *nearest->second;
  idle_.erase(nearest->second);
  idle_by_size_.erase(nearest);
  idle_bytes_ -= mapping.bytes;
  lock.unlock();
  if (mapping.bytes > bytes)
    munmap(static_cast<std::byte*>(mapping.address) + bytes, mapping.bytes - bytes);
  return mapping.address;
}

void MemoryPool::TrimIdle() {
  while (IsCrowded()) {
    std::unique_lock lock(idle_mutex_);
    if (idle_.empty()) return;
    const Mapping oldest = idle_.back();
    idle_by_size_.erase(std::prev(idle_by_size_.upper_bound(oldest.bytes)));
    idle_.pop_back();
    idle_bytes_ -= oldest.bytes;
    lock.unlock();
    munmap(oldest.address, oldest.bytes);
  }
}

void* MemoryPool::do_allocate(size_t bytes, size_t alignment) {
  CUBOID_CHECK(alignment <= kAlignment);
  if (bytes > static_cast<size_t>(kMaxAxisLength)) throw std::bad_alloc();
  const int64_t size = Charged(bytes);
  const bool mapped = size >= kSmallestMapping;
  Reserve(size);
  void* address = mapped ? TakeIdle(size) : nullptr;
  TrimIdle();
  if (address == nullptr)
    address =
        mapped ? MapPages(size) : ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
  if (address == nullptr) {
    used_bytes_ -= size;
    throw std::bad_alloc();
  }
  return address;
}

void MemoryPool::do_deallocate(void* address, size_t bytes, size_t /*alignment*/) {
  const int64_t size = Charged(bytes);
  if (size < kSmallestMapping) {
    ::operator delete(address, std::align_val_t{kAlignment});
  } else {
    const std::scoped_lock lock(idle_mutex_);
    idle_.push_front({address, size});
    idle_by_size_.emplace_hint(idle_by_size_.lower_bound(size), size, idle_.begin());
    idle_bytes_ += size;
  }
  used_bytes_ -= size;
  ++frees_;
}

}  // namespace cuboid
