#pragma once

#include <cstdint>
#include <set>

#include "server/catalog/stored_matrix.h"

namespace cuboid {

// Visits the objects of stored versions, and those that several share only once.
class ObjectWalk {
 public:
  // The blocks are left out unless they have been loaded.
  void Visit(const StoredMatrix& stored, const ObjectVisitor& visit) {
    const auto once = [&](const PlacedObject& object, int64_t bytes) {
      if (seen_.insert(object.id).second) visit(object, bytes);
    };
    const auto* blocks = stored.blocks();
    if (blocks != nullptr && directories_.insert(stored.entry().directory.id).second) {
      for (const BlockEntry& block : *blocks) once(block.object, block.bytes);
    }
    stored.ForEachOwnObject(once);
  }

 private:
  std::set<ObjectId> directories_;  // whose blocks it has seen
  std::set<ObjectId> seen_;
};

}  // namespace cuboid
