#include "server/catalog/matrix_store.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/catalog/object_walk.h"
#include "server/catalog/relister.h"

namespace cuboid {
namespace {

template <typename T>
T Find(const PersistentMap<std::string, T>& map, const std::string& name) {
  const T* found = map.Find(name);
  return found != nullptr ? *found : nullptr;
}

bool HasObjects(const std::optional<MatrixStore::MatrixChange>& change) {
  return change && (change->amendment.matrix || change->restored.present);
}

// `base` has become `current`.
void RequireNoConflict(const MatrixStore::Changes& changes, const CatalogContents& base,
                       const CatalogContents& current) {
  const auto require = [](bool same, const std::string& name) {
    if (same) return;
    throw Error(ErrorCode::kConflict,
                Format("another connection changed {} first, so nothing was stored", name),
                "run the statement or the transaction again");
  };
  for (const auto& [name, change] : changes.matrices) {
    const StoredPtr then = Find(base.matrices, name);
    const StoredPtr now = Find(current.matrices, name);
    const bool only_alters = change && change->origin == name && !HasObjects(change);
    require(then && now ? only_alters || then->revision() == now->revision() : then == now, name);
  }
  for (const auto& [name, procedure] : changes.procedures)
    require(Find(base.procedures, name) == Find(current.procedures, name), name);
}

// Those of the matrix that has this name, and of the one that is renamed to it.
int64_t ReplicasReplaced(const CatalogContents& base, const std::string& name,
                         const std::string& origin) {
  int64_t most = 0;
  for (const StoredPtr& before : {Find(base.matrices, name), Find(base.matrices, origin)}) {
    if (before) most = std::max(most, before->replicas());
  }
  return most;
}

void NoteStored(const Timeline& timeline, BlockLocations& locations) {
  ObjectWalk walk;
  timeline.ForEach([&](const StoredPtr& stored) {
    walk.Visit(*stored, [&](const PlacedObject& object, int64_t /*bytes*/) {
      locations.AddStored(object, object.holders);
    });
  });
}

Holders HoldersOf(std::span<const StoredPtr> versions) {
  std::set<WorkerId> holders;
  const auto add = [&](const PlacedObject& object, int64_t /*bytes*/) {
    holders.insert(object.holders.begin(), object.holders.end());
  };
  for (std::set<const std::vector<BlockEntry>*> seen{nullptr}; const StoredPtr& stored : versions) {
    stored->ForEachOwnObject(add);
    if (const auto* blocks = stored->blocks(); seen.insert(blocks).second) {
      for (const BlockEntry& block : *blocks) add(block.object, 0);
    }
  }
  return {holders.begin(), holders.end()};
}

}  // namespace

MatrixStore::MatrixStore(const Catalog& catalog, Membership& membership, bool temporary)
    : membership_(membership),
      replicas_(catalog.Replicas()),
      temporary_(temporary),
      turns_(membership.runtime()),
      current_(std::make_shared<const Contents>(catalog, membership)) {}

MatrixStore::Snapshot MatrixStore::Current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

std::unique_lock<std::timed_mutex> MatrixStore::LockCommits(const CancellationPoint& cancellation) {
  AwaitLock(commit_mutex_, membership_.runtime(), cancellation);
  return {commit_mutex_, std::adopt_lock};
}

MatrixWriter MatrixStore::WriterFor(const std::string& name, int64_t replicas,
                                    const Attempt& attempt) const {
  return {name, replicas, /*to_disk=*/!temporary_ || replicas_ > 1, attempt};
}

MatrixStore::Written MatrixStore::Write(const Contents& base, const Changes& changes,
                                        const Attempt& attempt) const {
  const int64_t up = std::ssize(attempt.view()->ReplicaTargets());
  Written written;
  for (const auto& [name, change] : changes.matrices) {
    if (!HasObjects(change)) continue;
    const auto& [origin, restored, amendment] = *change;
    const int64_t replicas = std::max<int64_t>(replicas_, ReplicasReplaced(base, name, origin));
    if (up < replicas) {
      throw Error(ErrorCode::kUnavailable,
                  Format("cannot store {} in {} with {} up", name, Counted(replicas, "replica"),
                         Counted(up, "worker")),
                  replicas > replicas_
                      ? "start more workers: a matrix keeps its replicas until it is dropped"
                      : "start more workers, or start the server with a lower --replicas");
    }
    if (restored.present)
      written[name].restored = WriteRestored(restored, WriterFor(name, replicas, attempt));
    if (amendment.matrix) {
      written[name].next = WriterFor(name, replicas, attempt)
                               .Write(*amendment.matrix, Find(Current()->matrices, origin));
    }
  }
  return written;
}

Timeline MatrixStore::WriteRestored(Timeline drafts, MatrixWriter writer) const {
  Relister relister(writer, membership_, std::bind_front(&MatrixWriter::Place, &writer));
  Timeline(drafts).ForEach(
      [&](const StoredPtr& draft) { drafts.Replace(relister.Relisted(*draft)); });
  writer.Flush();
  return drafts;
}

void MatrixStore::Commit(const Snapshot& base, const Changes& changes,
                         const RetryRunner& retry_runner, const WriteTurns::Turn& held) {
  const auto names = std::views::keys(changes.matrices);
  WriteAndPublish(base, changes,
                  held ? std::vector<std::string>() : std::vector(names.begin(), names.end()),
                  /*reorganizes=*/false, retry_runner);
}

void MatrixStore::Reorganize(const std::string& name, const Matrix& prepared,
                             const std::function<MatrixPtr(const MatrixPtr&)>& rebase,
                             const RetryRunner& retry_runner) {
  const auto change_to = [&](MatrixPtr matrix) {
    return Changes{{{name, MatrixChange{.origin = name, .amendment = {std::move(matrix)}}}}};
  };
  const Changes draft = change_to(std::make_shared<const Matrix>(prepared));
  retry_runner.Retry([&](const Attempt& attempt) { Write(*Current(), draft, attempt); });
  // Other matrices should not wait for a slow writer of this one.
  const Runtime::Time deadline = membership_.runtime().Now() + std::chrono::seconds(3);
  const WriteTurns::Turn turn = AwaitTurn(name, [&] {
    retry_runner.cancellation()();
    if (membership_.runtime().Now() > deadline)
      throw Error(ErrorCode::kConflict, "a connection is changing it");
  });
  const Snapshot base = Current();
  const StoredPtr stored = Find(base->matrices, name);
  if (const MatrixPtr next = stored ? rebase(stored->Load(retry_runner.ReaderFor(name))) : nullptr)
    WriteAndPublish(base, change_to(next), {}, /*reorganizes=*/true, retry_runner);
}

void MatrixStore::WriteAndPublish(const Snapshot& base, const Changes& changes,
                                  const std::vector<std::string>& awaited, bool reorganizes,
                                  const RetryRunner& retry_runner) {
  const CancellationPoint& cancellation = retry_runner.cancellation();
  // DROP and ALTER need no worker.
  const bool writes = std::ranges::any_of(std::views::values(changes.matrices), HasObjects);
  Written written;
  std::vector<WriteTurns::Turn> turns;
  std::unique_lock<std::timed_mutex> lock;
  for (int64_t relocations = -1; !lock || (writes && relocations != relocations_);) {
    lock = {};
    relocations = relocations_;
    if (writes) {
      written = retry_runner.Retry(
          [&](const Attempt& attempt) { return Write(*base, changes, attempt); });
    }
    while (turns.size() < awaited.size())
      turns.push_back(AwaitTurn(awaited[turns.size()], cancellation));
    lock = LockCommits(cancellation);
  }

  Contents next = *Current();
  RequireNoConflict(changes, *base, next);
  const Timestamp now = membership_.runtime().WallTime();
  for (const auto& [name, change] : changes.matrices)
    next.Set(name, change ? ChangedLocked(*change, written[name], reorganizes, now) : Timeline());
  for (const auto& [name, procedure] : changes.procedures)
    procedure ? next.procedures.Set(name, procedure) : next.procedures.Erase(name);
  const auto [commit, holders] = PublishLocked(std::move(next));
  lock.unlock();
  turns.clear();
  membership_.Confirm(commit, holders, cancellation);
}

Timeline MatrixStore::ChangedLocked(const MatrixChange& change, const WrittenChange& written,
                                    bool reorganizes, Timestamp now) {
  Versions& versions = membership_.versions();
  Timeline timeline = change.Past(*Current());
  if (reorganizes) {
    timeline.present =
        written.next.Adopt(timeline.present->stamp(), timeline.present->revision(), membership_);
    return timeline;
  }
  if (written.restored.present) {
    timeline = written.restored;
    NoteStored(timeline, membership_.locations());
  }
  timeline.Amend(change.amendment, now, [&](const VersionStamp& stamp) {
    return written.next.Adopt(stamp, versions.NextSequenceNumber(), membership_);
  });
  if (timeline.history.entry.id == 0) timeline.history.entry.id = versions.NextSequenceNumber();
  return timeline;
}

std::pair<SequenceNumber, Holders> MatrixStore::PublishLocked(Contents next) {
  const Snapshot before = Current();  // it is not freed under `mutex_`
  Catalog::Changes records;
  std::vector<StoredPtr> listed;
  next.AddDifferences(*before, records, listed);
  for (const Snapshot& maybe_written : in_doubt_)
    next.AddDifferences(*maybe_written, records, listed);
  Holders holders = temporary_ ? Holders() : HoldersOf(listed);
  const Snapshot published =
      in_doubt_.emplace_back(std::make_shared<const Contents>(std::move(next)));
  const SequenceNumber commit = membership_.watermarks().Commit(std::move(records), holders);
  in_doubt_.clear();
  const std::scoped_lock lock(mutex_);
  current_ = published;
  return {commit, std::move(holders)};
}

bool MatrixStore::ExpireVersions(const CancellationPoint& cancellation) {
  const Timestamp now = membership_.runtime().WallTime();
  std::vector<std::string> names;
  for (const Snapshot snapshot = Current(); const auto& [name, history] : snapshot->histories) {
    if (snapshot->TimelineOf(name).HasExpired(now)) names.push_back(name);
  }
  if (names.empty()) return false;
  const auto lock = LockCommits(cancellation);
  Contents next = *Current();
  for (const std::string& name : names) {
    Timeline timeline = next.TimelineOf(name);
    timeline.Expire(now);
    next.Set(name, timeline);
  }
  const auto [commit, holders] = PublishLocked(std::move(next));
  membership_.Confirm(commit, holders, cancellation);
  return true;
}

bool MatrixStore::CommitRelocations(const std::map<ObjectId, Holders>& kept, const Attempt& attempt,
                                    const Tidy& tidy) {
  const auto lock = LockCommits(attempt.cancellation());
  bool gave_up_copies = !kept.empty();
  const Finally announce([&] { relocations_ += gave_up_copies ? 1 : 0; });
  BlockLocations& locations = membership_.locations();
  for (const auto& [id, holders] : kept) locations.KeepOnly(id, holders);

  const int64_t moves = locations.moves();
  const Snapshot before = Current();
  Contents next = *before;
  bool all = true;
  bool any = !in_doubt_.empty();
  for (const auto& [name, present] : before->matrices) {
    Timeline timeline = before->TimelineOf(name);
    const Relocation outcome = RelocateLocked(name, timeline, moves != moves_listed_, attempt);
    all = all && outcome.complete;
    any = any || outcome.changed;
    if (outcome.changed) next.Set(name, timeline);
  }
  if (any) {
    const auto [commit, holders] = PublishLocked(std::move(next));
    membership_.Confirm(commit, holders, attempt.cancellation());
  }
  if (!all) return false;
  moves_listed_ = moves;
  tidy(*Current(), [&] { gave_up_copies = true; });
  return true;
}

MatrixStore::Relocation MatrixStore::RelocateLocked(const std::string& name, Timeline& timeline,
                                                    bool with_history, const Attempt& attempt) {
  BlockLocations& locations = membership_.locations();
  const int64_t replicas = timeline.present->replicas();
  const bool has_room = std::ssize(attempt.view()->ReplicaTargets()) >= replicas;
  MatrixWriter writer = WriterFor(name, std::max<int64_t>(replicas_, replicas), attempt);
  Relister relister(writer, membership_, [&](const PlacedObject& object, int64_t /*bytes*/) {
    return locations.Of(object).stored;
  });
  bool complete = true;
  std::vector<StoredPtr> relisted;
  const auto relocate = [&](const StoredPtr& stored) {
    const bool is_loaded = stored->blocks() != nullptr;
    if (is_loaded && !relister.Differs(*stored)) return;
    if (is_loaded && has_room) {
      relisted.push_back(relister.Relisted(*stored));
    } else {
      complete = false;
    }
  };
  with_history ? timeline.ForEach(relocate) : relocate(timeline.present);
  if (relisted.empty()) return {complete, /*changed=*/false};
  writer.Flush();
  for (const StoredPtr& stored : relisted) {
    locations.AddStored(stored->entry().directory, stored->entry().directory.holders);
    timeline.Replace(stored);
  }
  return {complete, /*changed=*/true};
}

}  // namespace cuboid
