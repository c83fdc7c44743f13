#include "server/cluster/block_locations.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace cuboid {

Holders Copies::all() const {
  Holders holders = stored;
  holders.insert(holders.end(), ephemeral.begin(), ephemeral.end());
  return holders;
}

Copies BlockLocations::OfLocked(const PlacedObject& object) const {
  if (const auto found = records_.find(object.id); found != records_.end()) return found->second;
  Copies copies{.ephemeral = object.holders};
  std::erase_if(copies.ephemeral, [&](WorkerId worker) {
    return first_versions_.contains(worker) && object.id.version < first_versions_.at(worker);
  });
  return copies;
}

BlockLocations::Record& BlockLocations::RecordLocked(const PlacedObject& object) {
  return records_.try_emplace(object.id, OfLocked(object)).first->second;
}

Copies BlockLocations::Of(const PlacedObject& object) const {
  const std::scoped_lock lock(mutex_);
  return OfLocked(object);
}

MatrixPtr BlockLocations::Locate(const MatrixPtr& matrix) const {
  std::shared_ptr<Matrix> located;
  const std::scoped_lock lock(mutex_);
  for (size_t n = 0; n < matrix->blocks.size(); ++n) {
    Holders holders = OfLocked(matrix->blocks[n].object).all();
    if (holders == matrix->blocks[n].object.holders) continue;
    if (!located) located = std::make_shared<Matrix>(*matrix);
    located->blocks[n].object.holders = std::move(holders);
  }
  return located ? located : matrix;
}

void BlockLocations::AddStored(const PlacedObject& object, const Holders& holders) {
  const std::scoped_lock lock(mutex_);
  Record& record = RecordLocked(object);
  const size_t before = record.stored.size();
  for (const WorkerId worker : holders) {
    std::erase(record.ephemeral, worker);
    if (!Has(record.stored, worker)) record.stored.push_back(worker);
  }
  if (before > 0 && record.stored.size() > before) ++moves_;
}

void BlockLocations::AddEphemeral(const PlacedObject& object, const Holders& holders) {
  const std::scoped_lock lock(mutex_);
  Record& record = RecordLocked(object);
  for (const WorkerId worker : holders) {
    if (!Has(record.all(), worker)) record.ephemeral.push_back(worker);
  }
}

void BlockLocations::AddListed(const PlacedObject& object) {
  const std::scoped_lock lock(mutex_);
  Record& record = records_[object.id];
  for (const WorkerId worker : object.holders) {
    if (!record.narrowed && !Has(record.all(), worker)) record.stored.push_back(worker);
  }
}

void BlockLocations::KeepOnly(const ObjectId& id, const Holders& holders) {
  const std::scoped_lock lock(mutex_);
  const auto found = records_.find(id);
  if (found == records_.end()) return;
  Record& record = found->second;
  if (!std::ranges::all_of(holders, [&](WorkerId worker) { return Has(record.stored, worker); }))
    return;
  record.stored = holders;
  record.suspects.clear();
  record.narrowed = true;
  ++moves_;
}

bool BlockLocations::Lose(const ObjectRef& copy, const std::function<bool(WorkerId)>& is_up) {
  const std::scoped_lock lock(mutex_);
  Record& record = records_[copy.id];
  const auto stands_in = [&](WorkerId worker) { return worker != copy.holder && is_up(worker); };
  if (Has(record.stored, copy.holder) && std::ranges::none_of(record.stored, stands_in)) {
    for (const WorkerId worker : std::exchange(record.suspects, {})) {
      if (Has(record.stored, worker)) continue;
      record.stored.push_back(worker);
      ++moves_;
    }
    return false;
  }
  if (std::erase(record.stored, copy.holder) > 0) {
    record.narrowed = true;
    record.suspects.push_back(copy.holder);
  }
  std::erase(record.ephemeral, copy.holder);
  ++losses_;
  ++moves_;
  return true;
}

void BlockLocations::Restarted(WorkerId worker, VersionId next) {
  const std::scoped_lock lock(mutex_);
  first_versions_[worker] = next;
  for (auto& [id, record] : records_) std::erase(record.ephemeral, worker);
}

void BlockLocations::Emptied(WorkerId worker, VersionId next) {
  Restarted(worker, next);
  const std::scoped_lock lock(mutex_);
  for (auto& [id, record] : records_) {
    record.narrowed |= std::erase(record.stored, worker) > 0;
    std::erase(record.suspects, worker);
  }
  ++moves_;
}

void BlockLocations::Forget(std::span<const VersionId> versions) {
  const std::scoped_lock lock(mutex_);
  for (const VersionId version : versions)
    records_.erase(records_.lower_bound({version}), records_.lower_bound({version + 1}));
}

}  // namespace cuboid
