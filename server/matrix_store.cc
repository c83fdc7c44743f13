#include "server/matrix_store.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/text.h"
#include "optimizer/stage_tasks.h"

namespace cuboid {
namespace {

// Decides where the copies of objects go, and then has them all written.
class Replicator {
 public:
  Replicator(const Roster& roster, int replicas, std::string_view owner)
      : roster_(roster), workers_(roster.cluster.ids()), replicas_(replicas), owner_(owner) {}

  // The holders that it has keep it, and the workers after the first get the missing copies.
  void Place(PlacedObject& object) {
    const WorkerId source = ChooseHolder(object, std::nullopt, roster_.cluster, owner_);
    std::erase_if(object.holders, [&](WorkerId holder) { return !roster_.links.contains(holder); });
    for (const WorkerId holder : object.holders) writes_[holder].push_back({object.id, holder});
    size_t next = std::ranges::find(workers_, source) - workers_.begin();
    while (std::ssize(object.holders) < replicas_) {
      const WorkerId worker = workers_[++next % workers_.size()];
      if (std::ranges::find(object.holders, worker) != object.holders.end()) continue;
      object.holders.push_back(worker);
      writes_[worker].push_back({object.id, source});
    }
  }

  void Write() const {
    roster_.OnEach(workers_, [&](WorkerId worker, WorkerLink& link) {
      if (writes_.contains(worker)) link.Persist(writes_.at(worker), roster_.addresses);
    });
  }

 private:
  const Roster& roster_;
  std::vector<WorkerId> workers_;
  int replicas_;
  std::string_view owner_;
  std::map<WorkerId, std::vector<ObjectRef>> writes_;
};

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

// Puts the changes, of which a null one is a removal, into `current`, which `base` has become.
template <typename T>
void Apply(const std::map<std::string, T>& changes, const std::map<std::string, T>& base,
           std::map<std::string, T>& current) {
  const auto find = [](const std::map<std::string, T>& map, const std::string& name) {
    return map.contains(name) ? map.at(name) : nullptr;
  };
  for (const auto& [name, value] : changes) {
    if (find(current, name) != find(base, name)) {
      throw Error(ErrorCode::kConflict,
                  Format("another connection changed {} first, so nothing was stored", name),
                  "run the statement or the transaction again");
    }
    current.erase(name);
    if (value) current[name] = value;
  }
}

}  // namespace

StoredMatrix::StoredMatrix(CatalogEntry entry, Versions& versions, MatrixPtr loaded)
    : entry_(std::move(entry)),
      blocks_(versions.Adopt(entry_.version)),
      directory_(versions.Adopt(entry_.directory.id.version)),
      loaded_(std::move(loaded)) {
  for (const VersionId version : entry_.ancestors) ancestors_.push_back(versions.Adopt(version));
  ChangeLabelSets(entry_.type, [&](LabelSet& labels) {
    labels.lease = versions.Adopt(labels.object.id.version);
  });
}

MatrixPtr StoredMatrix::Load(const std::string& name, const Roster& roster) const {
  const std::scoped_lock lock(mutex_);
  if (!loaded_) {
    MemoryPool pool;
    const Buffer directory = roster.Get(entry_.directory, name, pool);
    loaded_ = std::make_shared<const Matrix>(entry_.type, entry_.blocking,
                                             DecodeDirectory(directory.bytes()), blocks_,
                                             ancestors_, entry_.superseded_bytes);
  }
  return loaded_;
}

MatrixPtr StoredMatrix::loaded() const {
  const std::scoped_lock lock(mutex_);
  return loaded_;
}

MatrixStore::MatrixStore(Catalog& catalog, Versions& versions, int replicas, bool temporary)
    : catalog_(catalog), versions_(versions), replicas_(replicas), temporary_(temporary) {
  Contents contents;
  for (auto& [name, entry] : catalog.Entries()) {
    contents.matrices[name] =
        std::make_shared<const StoredMatrix>(std::move(entry), versions, nullptr);
  }
  for (auto& [name, text] : catalog.Procedures())
    contents.procedures[name] = std::make_shared<const Procedure>(std::move(text));
  current_ = std::make_shared<const Contents>(std::move(contents));
}

MatrixStore::Snapshot MatrixStore::Current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

std::shared_ptr<const StoredMatrix> MatrixStore::Persist(const std::string& name,
                                                         const Matrix& matrix,
                                                         const Roster& roster) {
  if (roster.cluster.size() < replicas_) {
    throw Error(ErrorCode::kUnavailable,
                Format("cannot store {} in {} with {} up", name, Counted(replicas_, "replica"),
                       Counted(roster.cluster.size(), "worker")),
                "start more workers, or lower --replicas");
  }
  Replicator replicator(roster, replicas_, name);
  auto placed = std::make_shared<Matrix>(matrix);
  for (BlockEntry& block : placed->blocks) replicator.Place(block.object);
  ChangeLabelSets(placed->type, [&](LabelSet& labels) { replicator.Place(labels.object); });

  const Lease lease = versions_.Create();
  const WorkerId home = placed->blocks.empty() ? roster.cluster.workers.front().id
                                               : placed->blocks.front().object.holders.front();
  PlacedObject directory = roster.Put({*lease}, BytesOf(Encode(placed->blocks)), home);
  replicator.Place(directory);
  if (!temporary_ || replicas_ > 1) replicator.Write();
  CatalogEntry entry{placed->type,
                     placed->blocking,
                     placed->cells(),
                     placed->bytes(),
                     *placed->lease,
                     directory,
                     {},
                     placed->superseded_bytes};
  for (const Lease& ancestor : placed->ancestors) entry.ancestors.push_back(*ancestor);
  return std::make_shared<const StoredMatrix>(entry, versions_, placed);
}

void MatrixStore::Commit(const Snapshot& base, const Changes& changes, const Roster& roster) {
  decltype(Contents::matrices) written;
  Catalog::Changes entries;
  for (const auto& [name, matrix] : changes.matrices) {
    written[name] = matrix ? Persist(name, *matrix, roster) : nullptr;
    entries.matrices[name] = matrix ? std::optional(written[name]->entry()) : std::nullopt;
  }
  for (const auto& [name, procedure] : changes.procedures) {
    entries.procedures[name] = procedure ? std::optional(procedure->text()) : std::nullopt;
  }

  const std::scoped_lock commit_lock(commit_mutex_);
  const auto next = std::make_shared<Contents>(*Current());
  Apply(written, base->matrices, next->matrices);
  Apply(changes.procedures, base->procedures, next->procedures);
  in_doubt_.push_back(next);
  catalog_.Commit(entries);
  in_doubt_.pop_back();

  const std::scoped_lock lock(mutex_);
  current_ = next;
}

}  // namespace cuboid
