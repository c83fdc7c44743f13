#include "server/matrix_store.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/finally.h"
#include "core/format.h"
#include "core/text.h"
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
      whereabouts_(membership.whereabouts()),
      blocks_(membership.versions().Adopt(entry_.version)),
      directory_(membership.versions().Adopt(entry_.directory.id.version)),
      loaded_(std::move(loaded)) {
  Versions& versions = membership.versions();
  for (const VersionId version : entry_.ancestors) ancestors_.push_back(versions.Adopt(version));
  whereabouts_.AddListed(entry_.directory);
  ChangeLabelSets(entry_.type, [&](LabelSet& labels) {
    labels.lease = versions.Adopt(labels.object.id.version);
    whereabouts_.AddListed(labels.object);
  });
}

MatrixPtr StoredMatrix::Load(const ObjectReader& read) const {
  if (MatrixPtr matrix = loaded()) return matrix;
  MemoryPool pool;
  const auto matrix = std::make_shared<const Matrix>(
      entry_.type, entry_.blocking, DecodeDirectory(read(entry_.directory, {}, pool).bytes()),
      blocks_, ancestors_, entry_.superseded_bytes);
  for (const BlockEntry& block : matrix->blocks) whereabouts_.AddListed(block.object);
  const std::scoped_lock lock(mutex_);
  if (!loaded_) loaded_ = matrix;
  return loaded_;
}

MatrixPtr StoredMatrix::loaded() const {
  const std::scoped_lock lock(mutex_);
  return loaded_;
}

MatrixStore::MatrixStore(Catalog& catalog, Membership& membership, int replicas, bool temporary)
    : catalog_(catalog), membership_(membership), replicas_(replicas), temporary_(temporary) {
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

Matrix MatrixStore::Persist(const std::string& name, const Matrix& matrix,
                            const Attempt& attempt) const {
  const Holders keepers = attempt.roster()->Keepers();
  if (std::ssize(keepers) < replicas_) {
    throw Error(ErrorCode::kUnavailable,
                Format("cannot store {} in {} with {} up", name, Counted(replicas_, "replica"),
                       Counted(std::ssize(keepers), "worker")),
                "start more workers, or lower --replicas");
  }
  Replicator replicator(attempt, /*durably=*/true);
  Matrix placed = WithHolders(matrix, [&](const PlacedObject& object, int64_t bytes) {
    membership_.whereabouts().AddLoose(object, {});  // or on disk it could pass for a stray
    const Copies copies = membership_.whereabouts().Of(object);
    const Holders holders = ChooseKeepers(copies.all(), keepers,
                                          std::max<int64_t>(replicas_, std::ssize(copies.stored)));
    replicator.Add(object, bytes, holders, name);
    return holders;
  });
  if (!temporary_ || replicas_ > 1) replicator.Write();
  return placed;
}

CatalogEntry MatrixStore::WriteDirectory(const std::string& name, const Matrix& placed,
                                         const Lease& lease, int64_t replicas,
                                         const Attempt& attempt) const {
  const Holders holders =
      ChooseKeepers(placed.blocks.empty() ? Holders() : placed.blocks.front().object.holders,
                    attempt.roster()->Keepers(), replicas);
  const PlacedObject directory =
      attempt.Put({*lease}, BytesOf(Encode(placed.blocks)), holders.front());
  Replicator replicator(attempt, /*durably=*/true);
  replicator.Add(directory, 0, holders, name);
  if (!temporary_ || replicas_ > 1) replicator.Write();
  CatalogEntry entry{placed.type,
                     placed.blocking,
                     placed.cells(),
                     placed.bytes(),
                     *placed.lease,
                     {directory.id, holders},
                     {},
                     placed.superseded_bytes};
  for (const Lease& ancestor : placed.ancestors) entry.ancestors.push_back(*ancestor);
  return entry;
}

void MatrixStore::Commit(const Snapshot& base, const Changes& changes, const Liaison& liaison) {
  struct Written {
    MatrixPtr matrix;
    Lease directory;
    CatalogEntry entry;
  };
  std::map<std::string, Written> written;
  const auto write_all = [&](const Attempt& attempt) {
    for (const auto& [name, matrix] : changes.matrices) {
      if (!matrix) continue;
      auto& [placed, directory, entry] = written[name];
      placed = std::make_shared<const Matrix>(Persist(name, *matrix, attempt));
      directory = membership_.versions().Create();
      entry = WriteDirectory(name, *placed, directory, replicas_, attempt);
    }
  };
  // A DROP needs no worker.
  const bool writes = std::ranges::any_of(
      changes.matrices, [](const auto& change) { return change.second != nullptr; });
  std::unique_lock<std::timed_mutex> turn;
  for (int64_t reshuffles = -1; !turn || (writes && reshuffles != reshuffles_);) {
    turn = {};
    reshuffles = reshuffles_;
    if (writes) liaison.Retry(write_all);
    turn = AwaitTurn(liaison.cancellation());
  }

  Catalog::Changes names;
  std::map<std::string, StoredPtr> stored;
  for (const auto& [name, matrix] : changes.matrices) {
    names.matrices[name];
    stored[name];
    if (!matrix) continue;
    const auto& [placed, directory, entry] = written.at(name);
    ForEachObject(*placed, [&](const PlacedObject& object, int64_t) {
      membership_.whereabouts().AddStored(object, object.holders);
    });
    stored[name] = std::make_shared<const StoredMatrix>(entry, *directory, membership_, placed);
  }
  for (const auto& [name, procedure] : changes.procedures) names.procedures[name];
  const auto next = std::make_shared<Contents>(*Current());
  Apply(stored, base->matrices, next->matrices);
  Apply(changes.procedures, base->procedures, next->procedures);
  PublishLocked(next, std::move(names));
}

void MatrixStore::PublishLocked(const std::shared_ptr<const Contents>& next,
                                Catalog::Changes names) {
  unsettled_.matrices.merge(names.matrices);
  unsettled_.procedures.merge(names.procedures);
  in_doubt_.push_back(next);
  catalog_.Commit(RecordsIn(*next, unsettled_));
  in_doubt_.clear();
  unsettled_ = {};
  const std::scoped_lock lock(mutex_);
  current_ = next;
}

bool MatrixStore::Reshuffle(const std::map<ObjectId, Holders>& kept, const Attempt& attempt,
                            const Tidy& tidy) {
  const auto turn = AwaitTurn(attempt.cancellation());
  bool gave_up_copies = !kept.empty();
  const Finally announce([&] { reshuffles_ += gave_up_copies ? 1 : 0; });
  Whereabouts& whereabouts = membership_.whereabouts();
  for (const auto& [id, holders] : kept) whereabouts.KeepOnly(id, holders);

  const auto next = std::make_shared<Contents>(*Current());
  Catalog::Changes names;
  bool all = true;
  for (auto& [name, stored] : next->matrices) {
    const MatrixPtr listed = stored->loaded();
    const int64_t replicas = std::max<int64_t>(replicas_, stored->replicas());
    bool differs = false;
    const auto compare = [&](const PlacedObject& object, int64_t /*bytes*/) {
      differs = differs || whereabouts.Of(object).stored != object.holders;
    };
    compare(stored->entry().directory, 0);
    if (listed) ForEachObject(*listed, compare);
    const bool possible =
        listed && (!differs || std::ssize(attempt.roster()->Keepers()) >= stored->replicas());
    all = all && possible;
    if (!possible || !differs) continue;
    const auto placed = std::make_shared<const Matrix>(WithHolders(
        *listed,
        [&](const PlacedObject& object, int64_t) { return whereabouts.Of(object).stored; }));
    const Lease directory = membership_.versions().Create();
    stored = std::make_shared<const StoredMatrix>(
        WriteDirectory(name, *placed, directory, replicas, attempt), stored->revision(),
        membership_, placed);
    names.matrices[name];
  }
  if (!names.matrices.empty() || !in_doubt_.empty()) PublishLocked(next, std::move(names));
  if (all) tidy(*next, [&] { gave_up_copies = true; });
  return all;
}

}  // namespace cuboid
