#pragma once

#include <atomic>
#include <cstdint>
#include <latch>

#include "core/base/first_failure.h"

namespace cuboid {

// Work that is done once, in pieces, by whichever threads come to need it. Thread-safe.
class SharedWork {
 public:
  explicit SharedWork(int64_t pieces) : pieces_(pieces), unfinished_(pieces) {}

  // Does pieces until none is left, and waits for the others. If one has failed, all callers throw.
  void Join(const auto& do_piece) {
    for (int64_t n = next_++; n < pieces_; n = next_++) {
      if (!failure_.any()) failure_.Catch([&] { do_piece(n); });
      unfinished_.count_down();
    }
    unfinished_.wait();
    failure_.ThrowIfAny();
  }

 private:
  const int64_t pieces_;
  std::atomic<int64_t> next_ = 0;
  std::latch unfinished_;
  FirstFailure failure_;
};

}  // namespace cuboid
