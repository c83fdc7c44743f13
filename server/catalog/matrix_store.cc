#include "server/catalog/matrix_store.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/cluster/replicator.h"

namespace cuboid {
namespace {

// Replaces each label set of `type` by a copy that `change` has been applied to.
template <typename Change>
void ChangeLabelSets(MatrixType& type, const Change& change) {
  for (LabelSetPtr* labels : {&type.row_labels, &type.col_labels}) {
    if (!*labels) continue;
    LabelSet copy = **labels;
    change(copy);
    *labels = std::make_shared<const LabelSet>(std::move(copy));
  }
}

// The matrix, with the holders that `holders_of(object, bytes)` gives.
Matrix WithHolders(Matrix matrix, const auto& holders_of) {
  for (BlockEntry& block : matrix.blocks)
    block.object.holders = holders_of(block.object, block.bytes);
  ChangeLabelSets(matrix.type,
                  [&](LabelSet& labels) { labels.object.holders = holders_of(labels.object, 0); });
  return matrix;
}

template <typename T>
T Find(const std::map<std::string, T>& map, const std::string& name) {
  return map.contains(name) ? map.at(name) : nullptr;
}

const void* IdentityOf(const ProcedurePtr& procedure) { return procedure.get(); }
VersionId IdentityOf(const std::shared_ptr<const StoredMatrix>& matrix) {
  return matrix ? matrix->revision() : 0;
}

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

StoredMatrix::StoredMatrix(CatalogEntry entry, VersionId revision, Membership& membership,
                           MatrixPtr loaded)
    : entry_(std::move(entry)),
      revision_(revision),
      locations_(membership.locations()),
      blocks_(membership.versions().Adopt(entry_.version)),
      directory_(membership.versions().Adopt(entry_.directory.id.version)),
      loaded_(std::move(loaded)) {
  Versions& versions = membership.versions();
  for (const VersionId version : entry_.ancestors) ancestors_.push_back(versions.Adopt(version));
  locations_.AddListed(entry_.directory);
  ChangeLabelSets(entry_.type, [&](LabelSet& labels) {
    labels.pin = versions.Adopt(labels.object.id.version);
    locations_.AddListed(labels.object);
  });
}

MatrixPtr StoredMatrix::Load(const ObjectReader& read) const {
  if (MatrixPtr matrix = loaded()) return matrix;
  MemoryPool pool;
  const auto matrix = std::make_shared<const Matrix>(
      entry_.type, entry_.blocking, DecodeDirectory(read(entry_.directory, {}, pool).bytes()),
      blocks_, ancestors_, entry_.superseded_bytes, entry_.schema);
  for (const BlockEntry& block : matrix->blocks) locations_.AddListed(block.object);
  const std::scoped_lock lock(mutex_);
  if (!loaded_) loaded_ = matrix;
  return loaded_;
}

MatrixPtr StoredMatrix::loaded() const {
  const std::scoped_lock lock(mutex_);
  return loaded_;
}

MatrixStore::MatrixStore(const Catalog& catalog, Membership& membership, bool temporary)
    : membership_(membership), replicas_(catalog.Replicas()), temporary_(temporary) {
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

std::unique_lock<std::timed_mutex> MatrixStore::AwaitTurn(const CancellationPoint& cancellation) {
  while (!membership_.runtime().TryLock(commit_mutex_, kCancellationInterval)) cancellation();
  return {commit_mutex_, std::adopt_lock};
}

Matrix MatrixStore::Persist(const std::string& name, const Matrix& matrix, int64_t replicas,
                            const Attempt& attempt) const {
  const Holders targets = attempt.view()->ReplicaTargets();
  if (std::ssize(targets) < replicas) {
    throw Error(ErrorCode::kUnavailable,
                Format("cannot store {} in {} with {} up", name, Counted(replicas, "replica"),
                       Counted(std::ssize(targets), "worker")),
                replicas > replicas_
                    ? "start more workers: a matrix keeps its replicas until it is dropped"
                    : "start more workers, or start the server with a lower --replicas");
  }
  Replicator replicator(attempt, /*durably=*/true);
  Matrix placed = WithHolders(matrix, [&](const PlacedObject& object, int64_t bytes) {
    membership_.locations().AddEphemeral(object, {});  // or on disk it could pass for a stray
    const Copies copies = membership_.locations().Of(object);
    const Holders holders =
        ChooseReplicaTargets(copies.all(), targets, std::max(replicas, std::ssize(copies.stored)));
    replicator.Add(object, bytes, holders, name);
    return holders;
  });
  if (!temporary_ || replicas_ > 1) replicator.Write();
  return placed;
}

CatalogEntry MatrixStore::WriteDirectory(const std::string& name, const Matrix& placed,
                                         const VersionPin& pin, int64_t replicas,
                                         const Attempt& attempt) const {
  const Holders holders =
      ChooseReplicaTargets(placed.blocks.empty() ? Holders() : placed.blocks.front().object.holders,
                           attempt.view()->ReplicaTargets(), replicas);
  const PlacedObject directory =
      attempt.Put({*pin}, BytesOf(Encode(placed.blocks)), holders.front());
  Replicator replicator(attempt, /*durably=*/true);
  replicator.Add(directory, 0, holders, name);
  if (!temporary_ || replicas_ > 1) replicator.Write();
  CatalogEntry entry{placed.type,
                     placed.blocking,
                     placed.cells(),
                     placed.bytes(),
                     *placed.pin,
                     {directory.id, holders},
                     {},
                     placed.superseded_bytes,
                     placed.schema};
  for (const VersionPin& ancestor : placed.ancestors) entry.ancestors.push_back(*ancestor);
  return entry;
}

void MatrixStore::Commit(const Snapshot& base, const Changes& changes,
                         const RetryRunner& retry_runner) {
  struct Written {
    MatrixPtr matrix;
    VersionPin directory;
    CatalogEntry entry;
  };
  std::map<std::string, Written> written;
  const auto write_all = [&](const Attempt& attempt) {
    for (const auto& [name, matrix] : changes.matrices) {
      if (!matrix) continue;
      auto& [placed, directory, entry] = written[name];
      const int64_t replicas = std::max<int64_t>(replicas_, ReplicasReplaced(*base, changes, name));
      placed = std::make_shared<const Matrix>(Persist(name, *matrix, replicas, attempt));
      directory = membership_.versions().Create();
      entry = WriteDirectory(name, *placed, directory, replicas, attempt);
    }
  };
  // A DROP needs no worker.
  const bool writes = std::ranges::any_of(
      changes.matrices, [](const auto& change) { return change.second != nullptr; });
  std::unique_lock<std::timed_mutex> turn;
  for (int64_t relocations = -1; !turn || (writes && relocations != relocations_);) {
    turn = {};
    relocations = relocations_;
    if (writes) retry_runner.Retry(write_all);
    turn = AwaitTurn(retry_runner.cancellation());
  }

  Catalog::Changes names;
  std::map<std::string, StoredPtr> stored;
  for (const auto& [name, matrix] : changes.matrices) {
    names.matrices[name];
    stored[name];
    if (!matrix) continue;
    const auto& [placed, directory, entry] = written.at(name);
    ForEachObject(*placed, [&](const PlacedObject& object, int64_t) {
      membership_.locations().AddStored(object, object.holders);
    });
    stored[name] = std::make_shared<const StoredMatrix>(entry, *directory, membership_, placed);
  }
  for (const auto& [name, procedure] : changes.procedures) names.procedures[name];
  const auto next = std::make_shared<Contents>(*Current());
  Apply(stored, base->matrices, next->matrices);
  Apply(changes.procedures, base->procedures, next->procedures);
  const Holders holders = HoldersOf(*next, names);
  const SequenceNumber commit = PublishLocked(next, std::move(names), holders);
  turn.unlock();
  membership_.Confirm(commit, holders, retry_runner.cancellation());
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
  const auto turn = AwaitTurn(attempt.cancellation());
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
    const auto placed = std::make_shared<const Matrix>(WithHolders(
        *listed, [&](const PlacedObject& object, int64_t) { return locations.Of(object).stored; }));
    const VersionPin directory = membership_.versions().Create();
    stored = std::make_shared<const StoredMatrix>(
        WriteDirectory(name, *placed, directory, replicas, attempt), stored->revision(),
        membership_, placed);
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
