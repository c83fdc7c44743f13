#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/data/matrix.h"

namespace cuboid {

// Hands out version ids, and knows which are still in use. Thread-safe; it outlives its pins.
class Versions {
 public:
  explicit Versions(uint64_t epoch);

  // Goes on as in a later epoch. It does nothing if it is there already.
  void SkipTo(uint64_t epoch);

  VersionPin Create();
  // For a version that the catalog names.
  VersionPin Adopt(VersionId version);
  // Null unless it is in use.
  VersionPin Find(VersionId version) const;
  // Greater than every id and sequence number so far, and less than all to come.
  uint64_t NextSequenceNumber();

  // The versions in use, and the id that the next one will get.
  std::pair<std::vector<VersionId>, VersionId> Live() const;
  // Of a finished matrix.
  void NoteSize(const Matrix& matrix);
  // Whether there are many released ones, or any of them may take more than this.
  bool WorthCollecting(int64_t bytes) const;
  // Those whose last pin has ended since the last call.
  std::vector<VersionId> TakeReleased();
  void PutBack(const std::vector<VersionId>& released);

 private:
  VersionPin PinLocked(VersionId version);

  mutable std::mutex mutex_;
  VersionId next_;
  std::map<VersionId, std::weak_ptr<const VersionId>> live_;
  std::vector<VersionId> released_;
  std::map<VersionId, int64_t> sizes_;
};

}  // namespace cuboid
