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
    const CatalogEntry& entry = stored.entry();
    for (const LabelSetPtr& labels : {entry.type.row_labels, entry.type.col_labels}) {
      if (labels) VisitSegments(*labels, visit);
    }
    if (entry.delta) {
      for (const PlacedObject& run : entry.delta->runs) once(run, 0);
    }
    once(entry.directory, 0);
  }

 private:
  void VisitSegments(const LabelSet& labels, const ObjectVisitor& visit) {
    for (const LabelSegment& segment : labels.segments) {
      if (!segments_.insert(segment.version).second) continue;
      for (int64_t n = 0; n < segment.objects(); ++n) visit(segment.Object(n), 0);
    }
  }

  std::set<VersionId> segments_;
  std::set<ObjectId> directories_;  // whose blocks it has seen
  std::set<ObjectId> seen_;
};

}  // namespace cuboid
