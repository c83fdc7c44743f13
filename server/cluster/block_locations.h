#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "core/data/matrix.h"

namespace cuboid {

using Holders = std::vector<WorkerId>;

struct Copies {
  Holders stored;
  Holders ephemeral;  // in memory or spilled, and so gone when their worker restarts

  Holders all() const;
};

// Where the copies of objects are now, whether those workers are up or not. An object of which it
// knows nothing is ephemeral, where it was made. Thread-safe.
class BlockLocations {
 public:
  Copies Of(const PlacedObject& object) const;
  // The matrix with its blocks' present holders, of which some may have none. If those are the ones
  // that it lists, it is the same pointer.
  MatrixPtr Locate(const MatrixPtr& matrix) const;

  void AddStored(const PlacedObject& object, const Holders& holders);
  void AddEphemeral(const PlacedObject& object, const Holders& holders);
  // From a catalog entry, which is not believed if copies have been given up since it was written.
  void AddListed(const PlacedObject& object);

  // Gives up the other stored copies, if all of these exist. The first is the object's home.
  void KeepOnly(const ObjectId& id, const Holders& holders);
  // Gives up a copy that is missing or damaged. False if it is stored and no other stored one is on
  // a worker that `is_up`: then it stays, since it may be readable another time. So do those
  // that were given up in its favour.
  bool Lose(const ObjectRef& copy, const std::function<bool(WorkerId)>& is_up);
  // Counts those.
  int64_t losses() const { return losses_; }
  // Grows whenever an object that was stored already gains or loses a stored copy.
  int64_t moves() const { return moves_; }

  // The worker has lost its ephemeral objects. What it gets from now on has versions from `next`.
  void Restarted(WorkerId worker, VersionId next);
  // Likewise its stored ones.
  void Emptied(WorkerId worker, VersionId next);
  void Forget(std::span<const VersionId> versions);

 private:
  struct Record : Copies {
    bool narrowed = false;
    Holders suspects;  // whose stored copies have failed, and have not been replaced yet
  };

  Copies OfLocked(const PlacedObject& object) const;
  Record& RecordLocked(const PlacedObject& object);

  mutable std::mutex mutex_;
  std::map<ObjectId, Record> records_;
  std::map<WorkerId, VersionId> first_versions_;
  std::atomic<int64_t> losses_ = 0;
  std::atomic<int64_t> moves_ = 0;
};

inline bool Has(const Holders& holders, WorkerId worker) {
  return std::ranges::find(holders, worker) != holders.end();
}

}  // namespace cuboid
