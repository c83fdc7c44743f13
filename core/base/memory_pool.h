#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <span>

namespace cuboid {

class MemoryPool;

// Shared bytes from a `MemoryPool`. Whoever allocates them fills them; then nobody writes.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<std::byte> data, size_t size, MemoryPool& pool)
      : data_(std::move(data)), size_(size), pool_(&pool) {}

  std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::span<const std::byte> bytes() const { return {data(), size_}; }
  bool shared() const { return data_.use_count() > 1; }
  MemoryPool& pool() const { return *pool_; }
  // The bytes from `offset` on, which keep all of them alive.
  Buffer Tail(size_t offset) const { return {{data_, data() + offset}, size_ - offset, *pool_}; }

 private:
  std::shared_ptr<std::byte> data_;
  size_t size_ = 0;
  MemoryPool* pool_ = nullptr;
};

// A memory budget and the allocator that keeps to it. Large allocations are mapped pages, which
// are recycled, since a page fault costs more than filling the page; idle ones count against the
// budget too. As a `memory_resource` it also backs scratch space: `std::pmr::vector<T> v(&pool)`.
//
// Thread-safe. The budget is kept without a lock, and the idle pages are locked only to take an
// entry from their list or to add one. It must outlive all that it handed out.
class MemoryPool final : public std::pmr::memory_resource {
 public:
  static constexpr size_t kAlignment = 64;

  explicit MemoryPool(int64_t limit_bytes = std::numeric_limits<int64_t>::max())
      : limit_bytes_(limit_bytes) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() override;

  // Uninitialized and aligned. Throws an `Error` with the numbers if the budget is spent.
  Buffer Allocate(size_t bytes);
  Buffer Copy(std::span<const std::byte> bytes);

  // `reclaim` is asked to free something whenever the budget is spent, and tells whether it did.
  // Set it before other threads use the pool.
  void OnPressure(std::function<bool()> reclaim) { reclaim_ = std::move(reclaim); }

  int64_t limit_bytes() const { return limit_bytes_; }
  int64_t used_bytes() const { return used_bytes_; }
  // The most that was in use at once since the last `ResetPeak`.
  int64_t peak_bytes() const { return peak_bytes_; }
  void ResetPeak() { peak_bytes_ = used_bytes_.load(); }

 private:
  struct Mapping {
    void* address;
    int64_t bytes;
  };

  void* do_allocate(size_t bytes, size_t alignment) override;
  void do_deallocate(void* address, size_t bytes, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  void Reserve(int64_t bytes);
  bool IsCrowded() const;
  void* TakeIdle(int64_t bytes);
  void TrimIdle();

  const int64_t limit_bytes_;
  std::function<bool()> reclaim_;

  std::atomic<int64_t> used_bytes_ = 0;
  std::atomic<int64_t> peak_bytes_ = 0;
  std::atomic<int64_t> high_water_bytes_ = 0;  // like the peak, but never reset
  std::atomic<int64_t> idle_bytes_ = 0;
  std::atomic<int64_t> frees_ = 0;

  std::mutex idle_mutex_;
  std::list<Mapping> idle_;                                            // most recently freed first
  std::multimap<int64_t, std::list<Mapping>::iterator> idle_by_size_;  // of a size, likewise
};

}  // namespace cuboid
