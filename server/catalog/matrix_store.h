#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/catalog/catalog_contents.h"
#include "server/catalog/matrix_writer.h"
#include "server/catalog/procedure.h"
#include "server/catalog/stored_matrix.h"
#include "server/catalog/write_turns.h"
#include "server/cluster/retry_runner.h"
#include "storage/catalog.h"

namespace cuboid {

// The stored matrices, tables and procedures, as a series of immutable snapshots. Thread-safe.
class MatrixStore {
 public:
  using Contents = CatalogContents;
  using Snapshot = std::shared_ptr<const Contents>;

  // What a name is to stand for: some earlier versions, and what has been made of those.
  struct MatrixChange {
    std::string origin;  // the name that they have in the snapshot; empty if they have none
    Timeline restored;   // or else those of a backup, if any. They are drafts
    Amendment amendment;

    Timeline Past(const Contents& contents) const {
      return origin.empty() ? restored : contents.TimelineOf(origin);
    }
  };
  // None, or null, drops the name.
  struct Changes {
    std::map<std::string, std::optional<MatrixChange>> matrices;
    std::map<std::string, ProcedurePtr> procedures;
  };

  MatrixStore(const Catalog& catalog, Membership& membership, bool temporary);

  // Of new matrices. One that replaces another has at least as many as that.
  int replicas() const { return replicas_; }
  Snapshot Current() const;

  // While it lasts, no other connection commits a change to this matrix; unless that connection
  // has the turn of another, and so cannot wait.
  WriteTurns::Turn AwaitTurn(const std::string& name, const CancellationPoint& cancellation) {
    return turns_.Await(name, cancellation);
  }

  // Makes every object durable on all of its replicas, and then makes all the changes in one synced
  // write. Throws, having changed nothing, if one of the names is no longer as it was in `base`.
  // A change of nothing but a retention needs only the name to be there still.
  // `held` is the caller's turn, if it has one.
  void Commit(const Snapshot& base, const Changes& changes, const RetryRunner& retry_runner,
              const WriteTurns::Turn& held);

  // Stores a matrix in another form, which no user's commit conflicts with. `prepared` is written
  // while others go on changing the matrix. Then they wait, and `rebase` gets the matrix as it is
  // by now. It gives that in the new form, mostly made of the objects of `prepared`; or null.
  void Reorganize(const std::string& name, const Matrix& prepared,
                  const std::function<MatrixPtr(const MatrixPtr&)>& rebase,
                  const RetryRunner& retry_runner);

  // Lets go of the old versions that have passed their age, and tells whether there were any.
  bool ExpireVersions(const CancellationPoint& cancellation);

  // For moving stored copies. A copy may be deleted only when no entry lists it, and no commit can
  // come to. So while commits wait, this gives up all copies of some objects but those in `kept`,
  // rewrites the entries that list others than `BlockLocations` has, and, if that could be done for
  // all of them, calls `tidy`. That must call `deleting` before it deletes anything.
  using Tidy = std::function<void(const Contents&, const std::function<void()>& deleting)>;
  // Tells whether it got to `tidy`.
  bool CommitRelocations(const std::map<ObjectId, Holders>& kept, const Attempt& attempt,
                         const Tidy& tidy);

 private:
  // The parts of a `MatrixChange`, on the workers' disks.
  struct WrittenChange {
    Timeline restored;
    WrittenMatrix next;
  };
  using Written = std::map<std::string, WrittenChange>;
  struct Relocation {
    bool complete = false;
    bool changed = false;
  };

  std::unique_lock<std::timed_mutex> LockCommits(const CancellationPoint& cancellation);
  MatrixWriter WriterFor(const std::string& name, int64_t replicas, const Attempt& attempt) const;
  Written Write(const Contents& base, const Changes& changes, const Attempt& attempt) const;
  Timeline WriteRestored(Timeline drafts, MatrixWriter writer) const;
  // As `Commit`, which takes the turns of `awaited` once the objects are written. If it
  // `reorganizes`, each matrix takes the place of the present version.
  void WriteAndPublish(const Snapshot& base, const Changes& changes,
                       const std::vector<std::string>& awaited, bool reorganizes,
                       const RetryRunner& retry_runner);
  Timeline ChangedLocked(const MatrixChange& change, const WrittenChange& written, bool reorganizes,
                         Timestamp now);
  // Has the entries list the holders that `BlockLocations` has.
  Relocation RelocateLocked(const std::string& name, Timeline& timeline, bool with_history,
                            const Attempt& attempt);
  // Writes the records in which `next` differs. Gives the commit's sequence number, and the workers
  // on whose disks the objects of those records lie.
  std::pair<SequenceNumber, Holders> PublishLocked(Contents next);

  Membership& membership_;
  const int replicas_;
  const bool temporary_;  // then stored matrices stay in memory, or spill, as variables do

  WriteTurns turns_;
  std::timed_mutex commit_mutex_;
  // A commit that was under way while copies were given up checks its own again.
  std::atomic<int64_t> relocations_ = 0;
  // The `moves` of `BlockLocations` when the entries of all old versions last agreed with it.
  int64_t moves_listed_ = -1;
  // A failed catalog write may still be there after a restart, so what it names must be too, until
  // another has written those records.
  std::vector<Snapshot> in_doubt_;

  mutable std::mutex mutex_;
  Snapshot current_;
};

}  // namespace cuboid
