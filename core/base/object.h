#pragma once

#include <compare>
#include <cstdint>

namespace cuboid {

using WorkerId = int32_t;
// Names what one step of one statement wrote. Never reused, not even after a crash.
using VersionId = uint64_t;

// The immutable name of some bytes on the workers: a block, a label set or a block directory.
struct ObjectId {
  VersionId version = 0;
  int64_t row = 0;  // a block's index in its matrix
  int64_t col = 0;
  int64_t part = 0;  // tells the partial results for one block apart, and orders them

  auto operator<=>(const ObjectId&) const = default;
};

// An object, and a worker that has it.
struct ObjectRef {
  ObjectId id;
  WorkerId holder = 0;
};

}  // namespace cuboid
