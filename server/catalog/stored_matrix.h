#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "proto/records.h"
#include "server/cluster/retry_runner.h"
#include "server/cluster/versions.h"

namespace cuboid {

using ObjectVisitor = std::function<void(const PlacedObject&, int64_t bytes)>;

// The coordinator's copy of a block directory, which the versions that name it share. Thread-safe.
class BlockDirectory {
 public:
  BlockDirectory() = default;
  explicit BlockDirectory(std::vector<BlockEntry> blocks) : blocks_(std::move(blocks)) {}

  // Fetches `object` the first time.
  const std::vector<BlockEntry>& Load(const PlacedObject& object, const ObjectReader& read,
                                      BlockLocations& locations);
  // Null until it has been loaded.
  const std::vector<BlockEntry>* loaded() const;

 private:
  mutable std::mutex mutex_;
  std::optional<std::vector<BlockEntry>> blocks_;
};
using DirectoryPtr = std::shared_ptr<BlockDirectory>;

class StoredMatrix;
using StoredPtr = std::shared_ptr<const StoredMatrix>;

// A version of a matrix or a table that the catalog names, or did, or will. It keeps its objects on
// the workers. Thread-safe.
class StoredMatrix {
 public:
  // The revision of an old version.
  static constexpr VersionId kRetired = 0;

  // `loaded` may be null. `revision` is new with each change by a user, and not when copies move or
  // a delta is merged.
  StoredMatrix(CatalogEntry entry, VersionId revision, Membership& membership,
               DirectoryPtr directory, MatrixPtr loaded);

  const CatalogEntry& entry() const { return entry_; }
  const VersionStamp& stamp() const { return entry_.stamp; }
  VersionId revision() const { return revision_; }
  // How many copies of each object it was stored with.
  int64_t replicas() const { return std::ssize(entry_.directory.holders); }

  // Fetches the block directory and the delta. The result lists the holders that the disk does. The
  // present version keeps it, and an old one only the directory.
  MatrixPtr Load(const ObjectReader& read) const;
  // Null unless it keeps one.
  MatrixPtr loaded() const;

  const DirectoryPtr& directory() const { return directory_; }
  const std::vector<BlockEntry>& LoadBlocks(const ObjectReader& read) const;
  // Null until they have been loaded, perhaps for another version.
  const std::vector<BlockEntry>* blocks() const { return directory_->loaded(); }
  // What the entry alone tells: the matrix without its blocks, and its delta without edits.
  Matrix Outline() const;
  // The objects that the entry names: all but the blocks.
  void ForEachOwnObject(const ObjectVisitor& visit) const;

  // The same, as an old version.
  StoredPtr Retired() const;
  StoredPtr WithTime(Timestamp time) const;

 private:
  CatalogEntry entry_;
  VersionId revision_;
  Membership& membership_;
  std::vector<VersionPin> pins_;
  DirectoryPtr directory_;
  mutable std::mutex mutex_;
  mutable MatrixPtr loaded_;
};

// That of `neighbour`, if the entry names the same. Else a new one, with the blocks of `matrix`.
// Either may be null.
DirectoryPtr DirectoryFor(const CatalogEntry& entry, const StoredMatrix* neighbour,
                          const Matrix* matrix);

}  // namespace cuboid
