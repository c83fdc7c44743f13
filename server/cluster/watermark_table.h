#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "core/base/error.h"
#include "server/cluster/versions.h"
#include "storage/catalog.h"

namespace cuboid {

// The catalog's side of the workers' watermarks, which keep a catalog and a worker's folder from
// being used together if one of them is an old copy. Every commit records its sequence number for
// the workers that hold its objects, and they record it too before the client hears of it. So:
//   - a worker that knows of a later commit proves the catalog old, and deletes nothing for it;
//   - a worker that knows of no write as late as one that it has acknowledged is old itself.
// Thread-safe.
class WatermarkTable {
 public:
  // With `accepts_data_loss` an old copy is taken as it is. The references must outlive it.
  WatermarkTable(Catalog& catalog, Versions& versions, bool accepts_data_loss);

  Watermark Of(WorkerId worker) const;
  void NoteWritten(WorkerId worker, SequenceNumber sequence);
  // As `Catalog::Commit`. Gives the sequence number, which is yet to be confirmed to the `holders`.
  SequenceNumber Commit(Catalog::Changes changes, std::vector<WorkerId> holders);

  // Throws if either is old. `expected` is what `Of` gave before the worker was asked for its own.
  void Reconcile(WorkerId worker, const Watermark& expected, const Watermark& found);
  // Throws once a worker has proved the catalog old: it would give old answers, and new commits
  // would fork the database's history.
  void RequireCurrentCatalog() const;

 private:
  Catalog& catalog_;
  Versions& versions_;
  const bool accepts_data_loss_;
  std::mutex committing_;

  mutable std::mutex mutex_;
  Watermarks watermarks_;  // no `committed` is ahead of the disk
  std::set<WorkerId> reconciled_;
  std::optional<Error> old_catalog_;
};

}  // namespace cuboid
