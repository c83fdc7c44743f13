#pragma once

#include <algorithm>

#include "core/task/task.h"

namespace cuboid {

// Of a stage, a plan or a statement; predicted or counted.
struct Cost {
  double flops = 0;              // of the products, counting only stored cells
  double network_bytes = 0;      // between workers
  double peak_memory_bytes = 0;  // on the fullest worker
  double seconds = 0;
  GpuWork gpu;
  int64_t jobs = 0;  // on the processors

  // The cost of this and then that.
  void Append(const Cost& later) {
    flops += later.flops;
    network_bytes += later.network_bytes;
    peak_memory_bytes = std::max(peak_memory_bytes, later.peak_memory_bytes);
    seconds += later.seconds;
    gpu.Add(later.gpu);
    jobs += later.jobs;
  }
};

}  // namespace cuboid
