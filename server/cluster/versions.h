#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "core/data/matrix.h"

namespace cuboid {

// Hands out version ids, and knows which are still in use. Thread-safe; it outlives its leases.
class Versions {
 public:
  explicit Versions(uint64_t epoch);

  // Goes on as in a later epoch. It does nothing if it is there already.
  void SkipTo(uint64_t epoch);

  Lease Create();
  // For a version that the catalog names.
  Lease Adopt(VersionId version);
  // Null unless it is in use.
  Lease Find(VersionId version) const;
  // Greater than every id and ticket so far, and less than all to come.
  uint64_t DrawTicket();

  // The versions in use, and the id that the next one will get.
  std::pair<std::vector<VersionId>, VersionId> Live() const;
  // Of a finished matrix. A slight one is not worth a call to the workers by itself.
  void NoteSize(const Matrix& matrix);
  // Whether any of the released ones is not slight, or there are many.
  bool WorthCollecting() const;
  // Those whose last lease has ended since the last call.
  std::vector<VersionId> TakeReleased();
  void PutBack(const std::vector<VersionId>& released);

 private:
  Lease LeaseLocked(VersionId version);

  mutable std::mutex mutex_;
  VersionId next_;
  std::map<VersionId, std::weak_ptr<const VersionId>> live_;
  std::vector<VersionId> released_;
  std::set<VersionId> slight_;
};

}  // namespace cuboid
