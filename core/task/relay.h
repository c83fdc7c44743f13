#pragma once

#include <cstdint>
#include <vector>

#include "core/task/task.h"

namespace cuboid {

// A block that a worker receives once in a stage, for its own tasks and for other workers.
struct Relay {
  ObjectId block;
  int64_t bytes = 0;
  int64_t number = 0;  // the same on every worker that relays it
  WorkerId source = 0;
  bool from_holder = true;  // or else from the source's relay
  int64_t takers = 0;       // tasks and workers
};

// All that one worker relays in a stage. Others get its n-th block as the object {version, n}.
struct Routes {
  VersionId version = 0;
  Peers peers;
  std::vector<Relay> relays;
};

}  // namespace cuboid
