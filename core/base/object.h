#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <vector>

namespace cuboid {

using WorkerId = int32_t;
// Names what one step of one statement wrote. Never reused, not even after a crash.
using VersionId = uint64_t;

// The immutable name of some bytes on the workers: a block, a page of labels or a block directory.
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

struct PlacedObject {
  ObjectId id;
  // When it was made. Copies come and go, and the coordinator looks them up before each use.
  std::vector<WorkerId> holders;
};

// Keeps a version's objects on the workers for as long as a copy of it exists.
using VersionPin = std::shared_ptr<const VersionId>;

}  // namespace cuboid
