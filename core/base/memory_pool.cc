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
  return {{data, [this, bytes](std::byte* freed) { deallocate(freed, bytes, kAlignment); }}, bytes};
}

Buffer MemoryPool::Copy(std::span<const std::byte> bytes) {
  Buffer buffer = Allocate(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return buffer;
}

int64_t MemoryPool::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

int64_t MemoryPool::peak_bytes() const {
  const std::scoped_lock lock(mutex_);
  return peak_bytes_;
}

void MemoryPool::ResetPeak() {
  const std::scoped_lock lock(mutex_);
  peak_bytes_ = used_bytes_;
}

void MemoryPool::Reserve(int64_t bytes) {
  std::unique_lock lock(mutex_);
  while (bytes > limit_bytes_ - used_bytes_) {
    const int64_t frees_before = frees_;
    lock.unlock();
    const bool reclaimed = reclaim_ && reclaim_();
    lock.lock();
    // There may have been nothing to reclaim because another thread had just done so.
    if (!reclaimed && frees_ == frees_before) {
      throw Error(ErrorCode::kLimit,
                  Format("out of memory: {} more is needed, and {} of {} is in use",
                         FormatBytes(bytes), FormatBytes(used_bytes_), FormatBytes(limit_bytes_)),
                  "raise --memory, or add workers");
    }
  }
  used_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  high_water_bytes_ = std::max(high_water_bytes_, used_bytes_);
}

// An idle mapping of this size. If there is none, and the others must make room, the next larger
// one is cut to size: its pages need not be faulted in and cleared again.
void* MemoryPool::TakeIdle(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto take = [this](std::list<Mapping>::iterator place) {
    const Mapping mapping = *place;
    idle_bytes_ -= mapping.bytes;
    idle_.erase(place);
    return mapping;
  };
  const auto found =
      bytes < kSmallestMapping ? idle_.end() : std::ranges::find(idle_, bytes, &Mapping::bytes);
  if (found != idle_.end()) return take(found).address;
  const int64_t ceiling = std::min(limit_bytes_, high_water_bytes_ + kIdleSlackBytes);
  const auto crowded = [&] { return !idle_.empty() && used_bytes_ + idle_bytes_ > ceiling; };
  void* address = nullptr;
  if (crowded() && bytes >= kSmallestMapping) {
    const auto excess = [bytes](const Mapping& idle) {
      return static_cast<uint64_t>(idle.bytes - bytes);
    };
    const auto nearest = std::ranges::min_element(idle_, {}, excess);
    if (nearest->bytes > bytes) {
      const Mapping larger = take(nearest);
      munmap(static_cast<std::byte*>(larger.address) + bytes, larger.bytes - bytes);
      address = larger.address;
    }
  }
  while (crowded()) {
    const Mapping oldest = take(std::prev(idle_.end()));
    munmap(oldest.address, oldest.bytes);
  }
  return address;
}

void* MemoryPool::do_allocate(size_t bytes, size_t alignment) {
  CUBOID_CHECK(alignment <= kAlignment);
  if (bytes > static_cast<size_t>(kMaxAxisLength)) throw std::bad_alloc();
  const int64_t size = Charged(bytes);
  Reserve(size);
  void* address = TakeIdle(size);
  if (address == nullptr) {
    address = size < kSmallestMapping
                  ? ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow)
                  : MapPages(size);
  }
  if (address == nullptr) {
    const std::scoped_lock lock(mutex_);
    used_bytes_ -= size;
    throw std::bad_alloc();
  }
  return address;
}

void MemoryPool::do_deallocate(void* address, size_t bytes, size_t /*alignment*/) {
  const int64_t size = Charged(bytes);
  if (size < kSmallestMapping) ::operator delete(address, std::align_val_t{kAlignment});
  const std::scoped_lock lock(mutex_);
  used_bytes_ -= size;
  ++frees_;
  if (size >= kSmallestMapping) {
    idle_.push_front({address, size});
    idle_bytes_ += size;
  }
}

}  // namespace cuboid
