#pragma once

#include <cblas.h>

#include <mutex>

namespace cuboid {

// Tiles are the unit of parallel work, so OpenBLAS stays on the thread that calls it.
inline void UseOneBlasThread() {
  static std::once_flag once;
  std::call_once(once, openblas_set_num_threads, 1);
}

}  // namespace cuboid
