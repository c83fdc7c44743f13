#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "server/cluster/retry_runner.h"

namespace cuboid {

// Gathers the copies that workers should have, and then has them all made.
class Replicator {
 public:
  // `attempt` must outlive it.
  Replicator(const Attempt& attempt, bool durably) : attempt_(attempt), durably_(durably) {}

  // Those of `holders` that are up are to have the object. Throws if no copy is within reach.
  void Add(const PlacedObject& object, int64_t bytes, const Holders& holders,
           std::string_view owner);
  // A bad copy is to be written again, from that of `source`. Both workers must be up.
  void Replace(const ObjectRef& copy, WorkerId source) {
    items_[copy.holder].push_back({{copy.id, source}});
  }
  // It tells nobody where the copies are.
  void Write() const;

 private:
  const Attempt& attempt_;
  bool durably_;
  std::map<WorkerId, std::vector<ReplicateRequest::Item>> items_;
};

// Up to `count` of the `targets`: those that are in `present`, and then the ones after the first.
Holders ChooseReplicaTargets(const Holders& present, const Holders& targets, int64_t count);

}  // namespace cuboid
