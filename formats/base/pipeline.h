#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <future>
#include <utility>
#include <vector>

#include "core/base/thread_pool.h"

namespace cuboid::formats {

// Passes pieces of a stream through three steps: the caller fills a piece, some thread works on it,
// and the caller finishes it, in the order of filling. What `work` throws comes out at that piece's
// turn. Only a few pieces exist, and they are used again with their buffers.
template <typename Piece>
class Pipeline {
 public:
  using Step = std::function<void(Piece&)>;

  // With one thread, that is the caller's.
  Pipeline(int threads, Step work, Step finish)
      : work_(std::move(work)),
        finish_(std::move(finish)),
        pool_size_(threads > 1 ? std::min(threads, kMostThreads) : 0),
        slots_(pool_size_ > 0 ? pool_size_ + 2 : 1),
        pool_(pool_size_) {}

  // The piece to fill, as its last use left it. It stays the same until `Start`.
  Piece& vacant() { return slots_[started_ % slots_.size()].piece; }

  void Start() {
    Slot& slot = slots_[started_++ % slots_.size()];
    if (pool_size_ == 0) {
      work_(slot.piece);
    } else {
      slot.done = pool_.Submit([this, &slot] { work_(slot.piece); });
    }
    if (started_ - finished_ == slots_.size()) FinishOldest();
  }

  // Finishes all that was started. Without this call, the last pieces are dropped.
  void Drain() {
    while (finished_ < started_) FinishOldest();
  }

 private:
  // The caller's two steps cannot keep more busy.
  static constexpr int kMostThreads = 8;

  struct alignas(64) Slot {
    Piece piece;
    std::future<void> done;
  };

  void FinishOldest() {
    Slot& slot = slots_[finished_++ % slots_.size()];
    if (slot.done.valid()) slot.done.get();
    finish_(slot.piece);
  }

  Step work_;
  Step finish_;
  int pool_size_;
  std::vector<Slot> slots_;
  size_t started_ = 0;
  size_t finished_ = 0;
  ThreadPool pool_;  // last, so that its jobs end before the pieces go
};

}  // namespace cuboid::formats
