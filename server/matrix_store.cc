#include "server/matrix_store.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/text.h"
#include "optimizer/stage_tasks.h"

namespace cuboid {
namespace {

using Matrices = MatrixStore::Snapshot::element_type;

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

const StoredMatrix* Find(const Matrices& matrices, const std::string& name) {
  const auto found = matrices.find(name);
  return found == matrices.end() ? nullptr : found->second.get();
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

MatrixStore::MatrixStore(Catalog& catalog, Versions& versions, int replicas)
    : catalog_(catalog), versions_(versions), replicas_(replicas) {
  std::remove_const_t<Matrices> matrices;
  for (auto& [name, entry] : catalog.Entries()) {
    matrices[name] = std::make_shared<const StoredMatrix>(std::move(entry), versions, nullptr);
  }
  current_ = std::make_shared<Matrices>(std::move(matrices));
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
  replicator.Write();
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
  std::remove_const_t<Matrices> written;
  Catalog::Changes entries;
  for (const auto& [name, matrix] : changes) {
    entries[name] = std::nullopt;
    if (!matrix) continue;
    written[name] = Persist(name, *matrix, roster);
    entries[name] = written[name]->entry();
  }

  const std::scoped_lock commit_lock(commit_mutex_);
  auto matrices = *Current();
  for (const auto& [name, matrix] : changes) {
    if (Find(matrices, name) != Find(*base, name)) {
      throw Error(ErrorCode::kConflict,
                  Format("another connection changed {} first, so nothing was stored", name),
                  "run the statement or the transaction again");
    }
    matrices.erase(name);
  }
  matrices.merge(written);
  const Snapshot next = std::make_shared<Matrices>(std::move(matrices));
  in_doubt_.push_back(next);
  catalog_.Commit(entries);
  in_doubt_.pop_back();

  const std::scoped_lock lock(mutex_);
  current_ = next;
}

}  // namespace cuboid
