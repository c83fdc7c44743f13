#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "proto/records.h"
#include "server/cluster/retry_runner.h"
#include "server/cluster/versions.h"

namespace cuboid {

// A matrix that the catalog names, or did. It keeps its objects on the workers. Thread-safe.
class StoredMatrix {
 public:
  // `loaded` may be null. `revision` is new with each change by a user, and not when copies move or
  // a delta is merged.
  StoredMatrix(CatalogEntry entry, VersionId revision, Membership& membership, MatrixPtr loaded);

  const CatalogEntry& entry() const { return entry_; }
  VersionId revision() const { return revision_; }
  // How many copies of each object it was stored with.
  int64_t replicas() const { return std::ssize(entry_.directory.holders); }
  // Fetches the block directory and the delta the first time. The result lists the holders that the
  // disk does.
  MatrixPtr Load(const ObjectReader& read) const;
  // Null until it has been loaded.
  MatrixPtr loaded() const;

 private:
  std::shared_ptr<const Delta> LoadDelta(const ObjectReader& read) const;

  CatalogEntry entry_;
  VersionId revision_;
  Membership& membership_;
  std::vector<VersionPin> pins_;
  mutable std::mutex mutex_;
  mutable MatrixPtr loaded_;
};
using StoredPtr = std::shared_ptr<const StoredMatrix>;

}  // namespace cuboid
