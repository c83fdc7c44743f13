#include "storage/buffer_pool.h"

#include <algorithm>
#include <utility>

namespace cuboid {

BufferPool::BufferPool(MemoryPool& memory, BlockStore& disk)
    : memory_(memory), disk_(disk), spill_file_(disk.folder()) {
  for (const VersionId version : disk_.Versions()) stored_versions_.insert(version);
  memory_.OnPressure([this] { return EvictOne(); });
}

BufferPool::~BufferPool() { memory_.OnPressure(nullptr); }

void BufferPool::AddLocked(Resident resident) {
  const auto [entry, fresh] = resident_.try_emplace(resident.id);
  if (fresh) entry->second = by_last_use_.insert(by_last_use_.end(), std::move(resident));
}

void BufferPool::Insert(const ObjectId& id, Buffer object) {
  const std::scoped_lock lock(mutex_);
  AddLocked({id, std::move(object)});
}

std::optional<Buffer> BufferPool::Find(const ObjectId& id) {
  std::unique_lock lock(mutex_);
  if (const auto found = resident_.find(id); found != resident_.end()) {
    by_last_use_.splice(by_last_use_.end(), by_last_use_, found->second);
    return found->second->object;
  }
  const SpillFile::ExtentPtr extent = spilled_.contains(id) ? spilled_.at(id) : nullptr;
  // Reading allocates, which may evict.
  lock.unlock();
  std::optional<Buffer> object =
      extent ? spill_file_.Read(*extent, memory_) : disk_.Read(id, memory_);
  lock.lock();
  const bool still_wanted = extent ? spilled_.contains(id) : stored_versions_.contains(id.version);
  if (object && still_wanted) AddLocked({id, *object, /*stored=*/!extent});
  return object;
}

void BufferPool::Write(const ObjectId& id, const Buffer& object) {
  disk_.Write(id, object.bytes());
  const std::scoped_lock lock(mutex_);
  stored_versions_.insert(id.version);
  spilled_.erase(id);
  if (const auto found = resident_.find(id); found != resident_.end()) found->second->stored = true;
}

std::set<VersionId> BufferPool::Versions() const {
  const std::scoped_lock lock(mutex_);
  std::set<VersionId> versions = stored_versions_;
  for (const auto& [id, place] : resident_) versions.insert(id.version);
  for (const auto& [id, extent] : spilled_) versions.insert(id.version);
  return versions;
}

bool BufferPool::Contains(VersionId version) const {
  const auto in = [&](const auto& objects) {
    return objects.lower_bound({version}) != objects.lower_bound({version + 1});
  };
  const std::scoped_lock lock(mutex_);
  return stored_versions_.contains(version) || in(resident_) || in(spilled_);
}

std::map<VersionId, int64_t> BufferPool::ResidentBytes() const {
  const std::scoped_lock lock(mutex_);
  std::map<VersionId, int64_t> bytes;
  for (const Resident& resident : by_last_use_)
    bytes[resident.id.version] += std::ssize(resident.object);
  return bytes;
}

std::set<ObjectId> BufferPool::Loose() const {
  const std::scoped_lock lock(mutex_);
  std::set<ObjectId> objects;
  for (const auto& [id, place] : resident_) objects.insert(id);
  for (const auto& [id, extent] : spilled_) objects.insert(id);
  return objects;
}

void BufferPool::Erase(const ObjectId& id) {
  disk_.Erase(id);
  Release(id);
}

void BufferPool::Release(const ObjectId& id) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = resident_.extract(id)) by_last_use_.erase(entry.mapped());
  spilled_.erase(id);
}

bool BufferPool::Erase(VersionId version) {
  const ObjectId first{version};
  const ObjectId end{version + 1};
  std::unique_lock lock(mutex_);
  for (auto entry = resident_.lower_bound(first); entry != resident_.lower_bound(end);) {
    by_last_use_.erase(entry->second);
    entry = resident_.erase(entry);
  }
  spilled_.erase(spilled_.lower_bound(first), spilled_.lower_bound(end));
  const bool stored = stored_versions_.erase(version) > 0;
  lock.unlock();
  if (stored) disk_.Erase(version);
  return stored;
}

// The least recently used object tells which version gives way. But a matrix is mostly read from
// end to end, again and again, so its oldest block is the next one needed: evicting that would make
// every read a miss. One that has just been used goes instead, except now and then, so that blocks
// that are never read again go too.
std::list<BufferPool::Resident>::iterator BufferPool::ChooseVictimLocked() {
  constexpr int kEvictionsPerOldest = 8;
  constexpr int kNewestSpared = 4;  // the next tiles may need them too
  // Letting go of a buffer that a task still reads would free nothing.
  const auto idle = [](const Resident& resident) { return !resident.object.shared(); };
  const auto oldest = std::ranges::find_if(by_last_use_, idle);
  if (oldest == by_last_use_.end() || ++evictions_ % kEvictionsPerOldest == 0) return oldest;
  int spared = 0;
  for (auto newer = std::prev(by_last_use_.end()); newer != oldest; --newer) {
    if (newer->id.version == oldest->id.version && idle(*newer) && spared++ == kNewestSpared)
      return newer;
  }
  return oldest;
}

// It writes under the lock, so that a second thread in need waits for this memory rather than
// finding nothing to evict.
bool BufferPool::EvictOne() {
  const std::scoped_lock lock(mutex_);
  const auto victim = ChooseVictimLocked();
  if (victim == by_last_use_.end()) return false;
  if (!victim->stored && !spilled_.contains(victim->id)) {
    spilled_.emplace(victim->id, spill_file_.Write(victim->object.bytes()));
  }
  resident_.erase(victim->id);
  by_last_use_.erase(victim);
  return true;
}

}  // namespace cuboid
