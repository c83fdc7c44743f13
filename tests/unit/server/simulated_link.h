#pragma once

#include <memory>

#include "tests/unit/server/memory_disk.h"
#include "tests/unit/server/seeded_runtime.h"
#include "worker/worker.h"

namespace cuboid {

struct Machine {
  MemoryDisk disk;
  std::shared_ptr<Worker> process;  // null while it is dead
  bool frozen = false;
};

struct Weather {
  SeededRuntime& runtime;
  // The share of calls that is lost, that arrives late or twice, or whose reply is lost.
  double fault_rate = 0;
  int64_t calls = 0;
};

// A link to whichever process runs on the machine. As with `ConnectToWorker`, its calls end soon
// after `given_up` begins to throw.
std::shared_ptr<WorkerLink> Connect(Machine& machine, Weather& weather, CancellationPoint given_up);

}  // namespace cuboid
