#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/catalog/procedure.h"
#include "server/cluster/retry_runner.h"
#include "server/cluster/versions.h"
#include "storage/catalog.h"

namespace cuboid {

// A matrix that the catalog names, or did. It keeps its objects on the workers. Thread-safe.
class StoredMatrix {
 public:
  // `loaded` may be null. `revision` is new with each change by a user, and not when copies move.
  StoredMatrix(CatalogEntry entry, VersionId revision, Membership& membership, MatrixPtr loaded);

  const CatalogEntry& entry() const { return entry_; }
  VersionId revision() const { return revision_; }
  // How many copies of each object it was stored with.
  int64_t replicas() const { return std::ssize(entry_.directory.holders); }
  // Fetches the block directory the first time. The result lists the holders that the disk does.
  MatrixPtr Load(const ObjectReader& read) const;
  // Null until it has been loaded.
  MatrixPtr loaded() const;

 private:
  CatalogEntry entry_;
  VersionId revision_;
  BlockLocations& locations_;
  VersionPin blocks_;
  VersionPin directory_;
  std::vector<VersionPin> ancestors_;
  mutable std::mutex mutex_;
  mutable MatrixPtr loaded_;
};

// The stored matrices and procedures, as a series of immutable snapshots. Thread-safe.
class MatrixStore {
 public:
  struct Contents {
    std::map<std::string, std::shared_ptr<const StoredMatrix>> matrices;
    std::map<std::string, ProcedurePtr> procedures;  // by their names in lower case

    bool empty() const { return matrices.empty() && procedures.empty(); }
  };
  using Snapshot = std::shared_ptr<const Contents>;
  // Null drops the name.
  struct Changes {
    std::map<std::string, MatrixPtr> matrices;
    std::map<std::string, ProcedurePtr> procedures;
  };

  MatrixStore(const Catalog& catalog, Membership& membership, bool temporary);

  // Of new matrices. One that replaces another has at least as many as that.
  int replicas() const { return replicas_; }
  Snapshot Current() const;

  // Makes every object durable on all of its replicas, and then makes all the changes in one synced
  // write. Throws, having changed nothing, if one of the names is no longer as it was in `base`.
  void Commit(const Snapshot& base, const Changes& changes, const RetryRunner& retry_runner);

  // For moving stored copies. A copy may be deleted only when no entry lists it, and no commit can
  // come to. So while commits wait, this gives up all copies of some objects but those in `kept`,
  // rewrites the entries that list others than `BlockLocations` has, and, if that could be done for
  // all of them, calls `tidy`. That must call `deleting` before it deletes anything.
  using Tidy = std::function<void(const Contents&, const std::function<void()>& deleting)>;
  // Tells whether it got to `tidy`.
  bool CommitRelocations(const std::map<ObjectId, Holders>& kept, const Attempt& attempt,
                         const Tidy& tidy);

 private:
  using StoredPtr = std::shared_ptr<const StoredMatrix>;

  std::unique_lock<std::timed_mutex> AwaitTurn(const CancellationPoint& cancellation);
  // Gives the matrix with the holders that its objects now have on disk.
  Matrix Persist(const std::string& name, const Matrix& matrix, int64_t replicas,
                 const Attempt& attempt) const;
  CatalogEntry WriteDirectory(const std::string& name, const Matrix& placed, const VersionPin& pin,
                              int64_t replicas, const Attempt& attempt) const;
  // Writes the records that `next` has under these names. Gives the commit's sequence number.
  SequenceNumber PublishLocked(const std::shared_ptr<const Contents>& next, Catalog::Changes names,
                               const Holders& holders);
  // The workers on whose disks the matrices of these names lie.
  Holders HoldersOf(const Contents& contents, const Catalog::Changes& names) const;

  Membership& membership_;
  const int replicas_;
  const bool temporary_;  // then stored matrices stay in memory, or spill, as variables do

  std::timed_mutex commit_mutex_;
  // A commit that was under way while copies were given up checks its own again.
  std::atomic<int64_t> relocations_ = 0;
  // A failed catalog write may still be there after a restart, so what it names must be too, until
  // another has written those names.
  std::vector<Snapshot> in_doubt_;
  Catalog::Changes unsettled_;  // only the names count

  mutable std::mutex mutex_;
  Snapshot current_;
};

}  // namespace cuboid
