#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/membership.h"
#include "server/procedure.h"
#include "server/versions.h"
#include "storage/catalog.h"

namespace cuboid {

// A matrix that the catalog names, or did. It keeps its objects on the workers. Thread-safe.
class StoredMatrix {
 public:
  // `loaded` may be null.
  StoredMatrix(CatalogEntry entry, Versions& versions, MatrixPtr loaded);

  const CatalogEntry& entry() const { return entry_; }
  // Fetches the block directory the first time.
  MatrixPtr Load(const std::string& name, const Roster& roster) const;
  // Null until it has been loaded.
  MatrixPtr loaded() const;

 private:
  CatalogEntry entry_;
  Lease blocks_;
  Lease directory_;
  std::vector<Lease> ancestors_;
  mutable std::mutex mutex_;
  mutable MatrixPtr loaded_;
};

// The stored matrices and procedures, as a series of immutable snapshots. Thread-safe.
class MatrixStore {
 public:
  struct Contents {
    std::map<std::string, std::shared_ptr<const StoredMatrix>> matrices;
    std::map<std::string, ProcedurePtr> procedures;  // by their names in lower case
  };
  using Snapshot = std::shared_ptr<const Contents>;
  // Null drops the name.
  struct Changes {
    std::map<std::string, MatrixPtr> matrices;
    std::map<std::string, ProcedurePtr> procedures;
  };

  MatrixStore(Catalog& catalog, Versions& versions, int replicas, bool temporary);

  Snapshot Current() const;

  // Makes every object durable on all of its replicas, and then makes all the changes in one synced
  // write. Throws, having changed nothing, if one of the names is no longer as it was in `base`.
  void Commit(const Snapshot& base, const Changes& changes, const Roster& roster);

 private:
  std::shared_ptr<const StoredMatrix> Persist(const std::string& name, const Matrix& matrix,
                                              const Roster& roster);

  Catalog& catalog_;
  Versions& versions_;
  const int replicas_;
  const bool temporary_;  // then stored matrices stay in memory, or spill, as variables do

  std::mutex commit_mutex_;
  // A failed catalog write may still be there after a restart, so what it names must be too.
  std::vector<Snapshot> in_doubt_;

  mutable std::mutex mutex_;
  Snapshot current_;
};

}  // namespace cuboid
