#include "server/catalog/matrix_store.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/cluster/matrix_objects.h"

namespace cuboid {
namespace {

template <typename T>
T Find(const std::map<std::string, T>& map, const std::string& name) {
  return map.contains(name) ? map.at(name) : nullptr;
}

const void* IdentityOf(const ProcedurePtr& procedure) { return procedure.get(); }
VersionId IdentityOf(const StoredPtr& matrix) { return matrix ? matrix->revision() : 0; }

// Puts the changes, of which a null one is a removal, into `current`, which `base` has become.
template <typename T>
void Apply(const std::map<std::string, T>& changes, const std::map<std::string, T>& base,
           std::map<std::string, T>& current) {
  for (const auto& [name, value] : changes) {
    if (IdentityOf(Find(current, name)) != IdentityOf(Find(base, name))) {
      throw Error(ErrorCode::kConflict,
                  Format("another connection changed {} first, so nothing was stored", name),
                  "run the statement or the transaction again");
    }
    current.erase(name);
    if (value) current[name] = value;
  }
}

// Those of the matrix that has this name, and of any that is dropped along, and so may be renamed.
int64_t ReplicasReplaced(const MatrixStore::Contents& base, const MatrixStore::Changes& changes,
                         const std::string& name) {
  int64_t most = 0;
  for (const auto& [other, matrix] : changes.matrices) {
    const auto before = Find(base.matrices, other);
    if (before && (other == name || !matrix)) most = std::max(most, before->replicas());
  }
  return most;
}

// The records that `contents` has under the names in `changes`.
Catalog::Changes RecordsIn(const MatrixStore::Contents& contents, Catalog::Changes changes) {
  for (auto& [name, entry] : changes.matrices) {
    const auto matrix = Find(contents.matrices, name);
    entry = matrix ? std::optional(matrix->entry()) : std::nullopt;
  }
  for (auto& [name, text] : changes.procedures) {
    const ProcedurePtr procedure = Find(contents.procedures, name);
    text = procedure ? std::optional(procedure->text()) : std::nullopt;
  }
  return changes;
}

}  // namespace

MatrixStore::MatrixStore(const Catalog& catalog, Membership& membership, bool temporary)
    : membership_(membership),
      replicas_(catalog.Replicas()),
      temporary_(temporary),
      turns_(membership.runtime()) {
  Contents contents;
  for (const auto& [name, entry] : catalog.Entries())
    contents.matrices[name] = std::make_shared<const StoredMatrix>(
        entry, entry.directory.id.version, membership, nullptr);
  for (auto& [name, text] : catalog.Procedures())
    contents.procedures[name] = std::make_shared<const Procedure>(std::move(text));
  current_ = std::make_shared<const Contents>(std::move(contents));
}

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
  for (const auto& [name, matrix] : changes.matrices) {
    if (!matrix) continue;
    const int64_t replicas = std::max<int64_t>(replicas_, ReplicasReplaced(base, changes, name));
    if (up < replicas) {
      throw Error(ErrorCode::kUnavailable,
                  Format("cannot store {} in {} with {} up", name, Counted(replicas, "replica"),
                         Counted(up, "worker")),
                  replicas > replicas_
                      ? "start more workers: a matrix keeps its replicas until it is dropped"
                      : "start more workers, or start the server with a lower --replicas");
    }
    written[name] =
        WriterFor(name, replicas, attempt).Write(*matrix, Find(Current()->matrices, name));
  }
  return written;
}

void MatrixStore::Commit(const Snapshot& base, const Changes& changes,
                         const RetryRunner& retry_runner, const WriteTurns::Turn& held) {
  const auto names = std::views::keys(changes.matrices);
  WriteAndPublish(base, changes,
                  held ? std::vector<std::string>() : std::vector(names.begin(), names.end()),
                  /*keeps_revisions=*/false, retry_runner);
}

void MatrixStore::Reorganize(const std::string& name, const Matrix& prepared,
                             const std::function<MatrixPtr(const MatrixPtr&)>& rebase,
                             const RetryRunner& retry_runner) {
  const Changes draft{{{name, std::make_shared<const Matrix>(prepared)}}};
  retry_runner.Retry([&](const Attempt& attempt) { Write(*Current(), draft, attempt); });
  const WriteTurns::Turn turn = AwaitTurn(name, retry_runner.cancellation());
  const Snapshot base = Current();
  const StoredPtr stored = Find(base->matrices, name);
  if (const MatrixPtr next = stored ? rebase(stored->Load(retry_runner.ReaderFor(name))) : nullptr)
    WriteAndPublish(base, {{{name, next}}}, {}, /*keeps_revisions=*/true, retry_runner);
}

void MatrixStore::WriteAndPublish(const Snapshot& base, const Changes& changes,
                                  const std::vector<std::string>& awaited, bool keeps_revisions,
                                  const RetryRunner& retry_runner) {
  const CancellationPoint& cancellation = retry_runner.cancellation();
  // A DROP needs no worker.
  const bool writes = std::ranges::any_of(
      changes.matrices, [](const auto& change) { return change.second != nullptr; });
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

  Catalog::Changes names;
  std::map<std::string, StoredPtr> stored;
  for (const auto& [name, matrix] : changes.matrices) {
    names.matrices[name];
    const VersionId revision = keeps_revisions ? base->matrices.at(name)->revision()
                                               : membership_.versions().NextSequenceNumber();
    stored[name] = matrix ? written.at(name).Adopt(revision, membership_) : nullptr;
  }
  for (const auto& [name, procedure] : changes.procedures) names.procedures[name];
  const auto next = std::make_shared<Contents>(*Current());
  Apply(stored, base->matrices, next->matrices);
  Apply(changes.procedures, base->procedures, next->procedures);
  const Holders holders = HoldersOf(*next, names);
  const SequenceNumber commit = PublishLocked(next, std::move(names), holders);
  lock.unlock();
  turns.clear();
  membership_.Confirm(commit, holders, cancellation);
}

Holders MatrixStore::HoldersOf(const Contents& contents, const Catalog::Changes& names) const {
  if (temporary_) return {};
  std::set<WorkerId> holders;
  const auto add = [&](const PlacedObject& object, int64_t /*bytes*/) {
    holders.insert(object.holders.begin(), object.holders.end());
  };
  for (const auto& [name, entry] : names.matrices) {
    const StoredPtr stored = Find(contents.matrices, name);
    if (!stored) continue;
    add(stored->entry().directory, 0);
    ForEachObject(*stored->loaded(), add);
  }
  return {holders.begin(), holders.end()};
}

SequenceNumber MatrixStore::PublishLocked(const std::shared_ptr<const Contents>& next,
                                          Catalog::Changes names, const Holders& holders) {
  unsettled_.matrices.merge(names.matrices);
  unsettled_.procedures.merge(names.procedures);
  in_doubt_.push_back(next);
  const SequenceNumber commit =
      membership_.watermarks().Commit(RecordsIn(*next, unsettled_), holders);
  in_doubt_.clear();
  unsettled_ = {};
  const std::scoped_lock lock(mutex_);
  current_ = next;
  return commit;
}

bool MatrixStore::CommitRelocations(const std::map<ObjectId, Holders>& kept, const Attempt& attempt,
                                    const Tidy& tidy) {
  const auto lock = LockCommits(attempt.cancellation());
  bool gave_up_copies = !kept.empty();
  const Finally announce([&] { relocations_ += gave_up_copies ? 1 : 0; });
  BlockLocations& locations = membership_.locations();
  for (const auto& [id, holders] : kept) locations.KeepOnly(id, holders);

  const auto next = std::make_shared<Contents>(*Current());
  Catalog::Changes names;
  bool all = true;
  for (auto& [name, stored] : next->matrices) {
    const MatrixPtr listed = stored->loaded();
    const int64_t replicas = std::max<int64_t>(replicas_, stored->replicas());
    bool differs = false;
    const auto compare = [&](const PlacedObject& object, int64_t /*bytes*/) {
      differs = differs || locations.Of(object).stored != object.holders;
    };
    compare(stored->entry().directory, 0);
    if (listed) ForEachObject(*listed, compare);
    const bool possible =
        listed && (!differs || std::ssize(attempt.view()->ReplicaTargets()) >= stored->replicas());
    all = all && possible;
    if (!possible || !differs) continue;
    Matrix placed = WithHolders(
        *listed, [&](const PlacedObject& object, int64_t) { return locations.Of(object).stored; });
    stored = WriterFor(name, replicas, attempt)
                 .WriteDirectory(std::move(placed))
                 .Adopt(stored->revision(), membership_);
    names.matrices[name];
  }
  if (!names.matrices.empty() || !in_doubt_.empty()) {
    const Holders holders = HoldersOf(*next, names);
    membership_.Confirm(PublishLocked(next, std::move(names), holders), holders,
                        attempt.cancellation());
  }
  if (all) tidy(*next, [&] { gave_up_copies = true; });
  return all;
}

}  // namespace cuboid
