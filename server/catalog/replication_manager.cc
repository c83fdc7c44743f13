#include "server/catalog/replication_manager.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/cluster/matrix_objects.h"
#include "server/cluster/replicator.h"
#include "server/cluster/timeout.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

ObjectReader ReaderFor(std::string_view name, const Attempt& attempt) {
  return [name, &attempt](const PlacedObject& object, Range rows, MemoryPool& pool) {
    return attempt.Get(object, rows, name, pool);
  };
}

bool Lists(const MatrixStore::Contents& contents, WorkerId worker) {
  bool found = false;
  ObjectWalk walk;
  contents.ForEachVersion([&](const std::string& /*name*/, const StoredPtr& stored) {
    walk.Visit(*stored, [&](const PlacedObject& object, int64_t /*bytes*/) {
      found = found || Has(object.holders, worker);
    });
  });
  return found;
}

}  // namespace

void ReplicationManager::Serve(const std::stop_token& stop) {
  constexpr Runtime::Duration kShortestPause = 250ms;
  constexpr Runtime::Duration kLongestPause = 60s;
  const CancellationPoint cancellation = UntilStopped(stop);
  Runtime& runtime = membership_.runtime();
  int64_t generation = -1;
  int64_t losses = 0;
  Runtime::Time due;
  while (Pause(kShortestPause, stop)) {
    const Runtime::Time start = runtime.Now();
    if (generation == membership_.SoFar()->generation &&
        losses == membership_.locations().losses() && start < due)
      continue;
    generation = membership_.SoFar()->generation;
    losses = membership_.locations().losses();
    // What cannot be finished is tried again, in a tenth of the time at most.
    due = Round(cancellation) ? start + kLongestPause
                              : start + std::min(10 * (runtime.Now() - start), kLongestPause);
  }
}

bool ReplicationManager::Round(const CancellationPoint& cancellation) {
  try {
    membership_.EndForsakenDrains();
    const Attempt attempt(membership_, membership_.SoFar(), cancellation);
    const bool done = attempt.view()->cluster.size() > 0 && TryRound(attempt, cancellation);
    membership_.CollectGarbage(cancellation);
    return done;
  } catch (const std::exception&) {
    Complain(CurrentError());
    return false;
  }
}

void ReplicationManager::Complain(const Error& error) {
  if (error.bad_copy()) membership_.Lose(*error.bad_copy());
  if (error.code() != ErrorCode::kCancelled &&
      std::exchange(last_complaint_, error.what()) != error.what())
    Log(LogLevel::kWarning, Format("some copies must wait: {}", error.what()));
}

bool ReplicationManager::TryRound(const Attempt& attempt, const CancellationPoint& cancellation) {
  const ClusterView& view = *attempt.view();
  Sites sites{.targets = view.ReplicaTargets(), .awaited = membership_.Awaited()};
  for (const auto& [worker, link] : view.links) sites.up.push_back(worker);
  view.OnEach(sites.up, [&](WorkerId, WorkerLink& link) { membership_.CollectOrphans(link); });
  if (membership_.enrolled() == 1) return true;

  const bool rebalance =
      balanced_for_ != view.generation && sites.awaited.empty() && !sites.targets.empty();
  Kept kept;
  const bool copied = CopyAll(attempt, sites, rebalance, kept);
  std::map<WorkerId, std::vector<ObjectId>> held;  // listed before commits have to wait
  for (const auto& [worker, link] : view.links) {
    try {
      held[worker] = link->List().stored;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kStorage) throw;
      Complain(error);  // its damaged disk must not hold up the repairs
    }
  }
  const bool tidied =
      store_.CommitRelocations(kept, attempt, [&](const auto& contents, const auto& deleting) {
        for (const WorkerId worker : sites.up)
          DeleteStrays(worker, std::move(held[worker]), contents, attempt, deleting);
        for (const WorkerId worker : view.draining) {
          if (Lists(contents, worker) || sites.targets.empty()) continue;
          deleting();
          FinishDraining(worker, view, cancellation);
        }
      });
  if (rebalance && copied) balanced_for_ = view.generation;
  return copied && tidied && sites.awaited.empty() && view.draining.empty();
}

bool ReplicationManager::CopyAll(const Attempt& attempt, const Sites& sites, bool rebalance,
                                 Kept& kept) {
  const MatrixStore::Snapshot snapshot = store_.Current();
  // The largest go first, and the others follow their cuts.
  std::vector<std::pair<std::string, StoredPtr>> matrices;
  for (const auto& named : snapshot->matrices) matrices.emplace_back(named);
  std::ranges::stable_sort(matrices, std::greater(),
                           [](const auto& named) { return named.second->entry().bytes; });
  std::vector<MatrixPtr> spread;
  PlanContext context{.cluster = attempt.view()->cluster,
                      .neighbours = [&](int64_t /*length*/) { return spread; }};
  std::erase_if(context.cluster.workers,
                [&](const auto& worker) { return !Has(sites.targets, worker.id); });

  copies_wanted_.clear();
  snapshot->ForEachVersion([&](const std::string& name, const StoredPtr& stored) {
    const int64_t copies =
        std::max<int64_t>(snapshot->matrices.at(name)->replicas(), store_.replicas());
    for (const VersionId version : VersionsOf(stored->entry()))
      copies_wanted_[version] = std::max(copies_wanted_[version], copies);
  });

  // The old versions come last, so what they share lies where it suits a present one.
  bool all = true;
  for (const auto& named : matrices) {
    const std::string& name = named.first;
    const StoredPtr& stored = named.second;
    all &= Try([&] {
      attempt.cancellation()();
      Matrix matrix = *membership_.locations().Locate(stored->Load(ReaderFor(name, attempt)));
      const auto wider = rebalance ? WiderSpread(matrix, context) : std::nullopt;
      Homes homes;
      for (size_t n = 0; wider && n < wider->size(); ++n) {
        homes[matrix.blocks[n].object.id] = (*wider)[n];
        matrix.blocks[n].object.holders = {(*wider)[n]};
      }
      ObjectWalk walk;
      Copy(name, {&stored, 1}, walk, homes, sites, attempt, kept);
      if (wider && !matrix.table)
        spread.push_back(std::make_shared<const Matrix>(std::move(matrix)));
    });
  }
  for (const auto& [name, history] : snapshot->histories)
    all &= CopyHistory(name, history, sites, attempt, kept);
  return all;
}

bool ReplicationManager::CopyHistory(const std::string& name, const History& history,
                                     const Sites& sites, const Attempt& attempt, Kept& kept) {
  constexpr size_t kVersionsAtOnce = 1024;
  bool all = true;
  ObjectWalk walk;
  std::vector<StoredPtr> batch;
  for (size_t left = history.old.size();
       const StoredPtr& stored : std::views::values(history.old)) {
    all &= Try([&] {
      attempt.cancellation()();
      stored->LoadBlocks(ReaderFor(name, attempt));
    });
    batch.push_back(stored);
    if (--left % kVersionsAtOnce != 0) continue;
    all &= Try([&] { Copy(name, batch, walk, {}, sites, attempt, kept); });
    batch.clear();
  }
  return all;
}

bool ReplicationManager::Try(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    Complain(error);
    return false;
  }
}

void ReplicationManager::Copy(const std::string& name, std::span<const StoredPtr> versions,
                              ObjectWalk& walk, const Homes& homes, const Sites& sites,
                              const Attempt& attempt, Kept& kept) {
  BlockLocations& locations = membership_.locations();
  Replicator replicator(attempt, /*durably=*/true);
  std::vector<PlacedObject> moved;
  const auto place = [&](const PlacedObject& object, int64_t bytes) {
    if (kept.contains(object.id)) return;  // it shares that with another matrix
    const auto home = homes.contains(object.id) ? std::optional(homes.at(object.id)) : std::nullopt;
    const Holders present = locations.Of(object).stored;
    const Holders holders =
        Destinations(present, home, copies_wanted_.at(object.id.version), sites);
    if (holders == present) return;
    replicator.Add(object, bytes, holders, name);  // which also checks the copies that stay
    moved.push_back({object.id, holders});
  };
  for (const StoredPtr& stored : versions) walk.Visit(*stored, place);
  if (moved.empty()) return;
  replicator.Write();
  for (const auto& [id, holders] : moved) {
    Holders written = holders;
    std::erase_if(written, [&](WorkerId worker) { return !Has(sites.up, worker); });
    locations.AddStored({id}, written);
    kept[id] = holders;
  }
  Log(LogLevel::kInfo, Format("placed {} of {} anew", Counted(std::ssize(moved), "object"), name));
}

void ReplicationManager::DeleteStrays(WorkerId worker, std::vector<ObjectId> held,
                                      const MatrixStore::Contents& contents, const Attempt& attempt,
                                      const std::function<void()>& deleting) {
  const auto& links = attempt.view()->links;
  std::erase_if(held, [&](const ObjectId& id) {
    const Copies copies = membership_.locations().Of({id});
    if (Has(copies.all(), worker)) return true;
    // A copy that failed once is still better than none, until it has been replaced.
    const int64_t in_reach = std::ranges::count_if(
        copies.stored, [&](WorkerId holder) { return links.contains(holder); });
    return !copies.stored.empty() && in_reach < store_.replicas();
  });
  if (held.empty()) return;
  // Other versions may be on their way into the catalog. They are collected whole.
  std::set<VersionId> versions;
  contents.ForEachVersion([&](const std::string& /*name*/, const StoredPtr& stored) {
    std::ranges::copy(VersionsOf(stored->entry()), std::inserter(versions, versions.end()));
  });
  std::erase_if(held, [&](const ObjectId& id) { return !versions.contains(id.version); });
  if (held.empty()) return;
  deleting();
  links.at(worker)->Discard(held, membership_.versions().NextSequenceNumber());
}

// The catalog has no more use for the worker, but variables and snapshots may.
void ReplicationManager::FinishDraining(WorkerId worker, const ClusterView& before,
                                        const CancellationPoint& cancellation) {
  membership_.StopComputing(worker);
  const Finally unless_retired([&] {
    membership_.ResumeComputing(before.cluster.workers.at(before.cluster.IndexOf(worker)));
  });
  const Attempt attempt(membership_, membership_.SoFar(), cancellation);
  const Holders targets = attempt.view()->ReplicaTargets();
  if (!attempt.view()->draining.contains(worker) || targets.empty()) return;
  WorkerLink& link = *before.links.at(worker);
  auto [objects, ephemeral] = link.List();
  objects.insert(objects.end(), ephemeral.begin(), ephemeral.end());

  Replicator replicator(attempt, /*durably=*/false);
  std::vector<std::pair<PlacedObject, Holders>> moved;
  std::set<VersionPin> pins;
  for (const ObjectId& id : objects) {
    const PlacedObject object{id, {worker}};
    const Holders present = membership_.locations().Of(object).all();
    const VersionPin pin = membership_.versions().Find(id.version);
    if (!pin || !Has(present, worker)) continue;
    pins.insert(pin);
    moved.emplace_back(object, ChooseReplicaTargets(present, targets, store_.replicas()));
    replicator.Add(object, 0, moved.back().second, "a variable");
  }
  replicator.Write();
  attempt.cancellation()();
  for (const auto& [object, holders] : moved) membership_.locations().AddEphemeral(object, holders);
  membership_.locations().Emptied(worker, membership_.versions().NextSequenceNumber());
  link.Discard(objects, membership_.versions().NextSequenceNumber());
  membership_.Retire(worker);
  Log(LogLevel::kInfo, Format("worker {} is drained", worker));
}

}  // namespace cuboid
