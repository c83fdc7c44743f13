#pragma once

#include <sched.h>
#include <unistd.h>

#include <cstdint>

namespace cuboid {

// Those that this thread may run on, whatever quota it has of their time.
inline int64_t AllowedCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                             : sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace cuboid
