#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <semaphore>

#include "core/base/cancellation.h"
#include "core/exchange/sql_program.h"

namespace cuboid::duck {

// DuckDB spills, but each large query needs some memory that it cannot give up. So only as many
// start at once as have that, and the others wait. Thread-safe.
class Admission {
 public:
  // Whoever holds one may run. Null will do for a small query.
  using Slot = std::shared_ptr<void>;

  Admission(int64_t memory_bytes, int64_t threads)
      : free_(std::max<int64_t>(memory_bytes / (threads * kBytesPerThread), 1)) {}

  Slot Await(const SqlProgram& program, const CancellationPoint& cancellation) {
    constexpr int64_t kFewRows = 1 << 15;
    const auto is_small = [](const SqlProgram::Input& input) {
      return input.relation->rows() <= kFewRows;
    };
    if (std::ranges::all_of(program.inputs, is_small)) return nullptr;
    while (!free_.try_acquire_for(kCancellationInterval)) cancellation();
    return {this, [](Admission* admission) { admission->free_.release(); }};
  }

  // With less, a thread's hash tables and sorted runs would not fit.
  static constexpr int64_t kBytesPerThread = 32 << 20;

 private:
  std::counting_semaphore<> free_;
};

}  // namespace cuboid::duck
