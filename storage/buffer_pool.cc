#include "storage/buffer_pool.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/finally.h"

namespace cuboid {
namespace {

// The buffer that every user of an object holds.
const Buffer& HeadOf(const std::variant<Buffer, Block>& object) {
  const auto* block = std::get_if<Block>(&object);
  return block != nullptr ? block->head() : std::get<Buffer>(object);
}

std::array<std::span<const std::byte>, 2> PiecesOf(const std::variant<Buffer, Block>& object) {
  if (const auto* block = std::get_if<Block>(&object)) return block->pieces();
  return {HeadOf(object).bytes(), {}};
}

}  // namespace

BufferPool::BufferPool(MemoryPool& memory, BlockStore& disk)
    : memory_(memory), disk_(disk), spill_file_(disk.folder()) {
  for (const VersionId version : disk_.Versions()) stored_versions_.insert(version);
  memory_.OnPressure([this] { return EvictOne(); });
}

BufferPool::~BufferPool() { memory_.OnPressure(nullptr); }

void BufferPool::AddLocked(const ObjectId& id, Object object, bool stored) {
  if (resident_.contains(id)) return;
  const auto [known, fresh] = by_address_.try_emplace(HeadOf(object).data());
  if (const auto* block = std::get_if<Block>(&object); block != nullptr && block->is_packed())
    maybe_widened_.insert(known->first);
  Frames::iterator& frame = known->second;
  if (fresh) frame = by_last_use_.emplace(by_last_use_.end(), std::move(object));
  frame->objects.push_back(id);
  resident_[id] = {frame, stored};
  TouchLocked(frame, id.version);
}

void BufferPool::TouchLocked(Frames::iterator frame, VersionId version) {
  by_last_use_.splice(by_last_use_.end(), by_last_use_, frame);
  frame->used_as = version;
}

BufferPool::Residents::iterator BufferPool::RemoveLocked(Residents::iterator resident) {
  const auto frame = resident->second.frame;
  std::erase(frame->objects, resident->first);
  if (frame->objects.empty()) {
    by_address_.erase(HeadOf(frame->object).data());
    maybe_widened_.erase(HeadOf(frame->object).data());
    by_last_use_.erase(frame);
  }
  return resident_.erase(resident);
}

void BufferPool::Insert(const ObjectId& id, Buffer object) {
  const std::scoped_lock lock(mutex_);
  AddLocked(id, std::move(object), /*stored=*/false);
}

void BufferPool::Insert(const ObjectId& id, Block block) {
  const std::scoped_lock lock(mutex_);
  AddLocked(id, std::move(block), /*stored=*/false);
}

BufferPool::Object* BufferPool::FindLocked(const ObjectId& id) {
  const auto found = resident_.find(id);
  if (found == resident_.end()) return nullptr;
  TouchLocked(found->second.frame, id.version);
  return &found->second.frame->object;
}

std::optional<Block> BufferPool::FindBlockInMemory(const ObjectId& id) {
  const std::scoped_lock lock(mutex_);
  Object* const object = FindLocked(id);
  if (object == nullptr) return std::nullopt;
  if (const auto* bytes = std::get_if<Buffer>(object)) *object = Block::FromBuffer(*bytes);
  const Block& block = std::get<Block>(*object);
  if (block.is_packed()) maybe_widened_.insert(block.head().data());
  return block;
}

std::optional<Buffer> BufferPool::Find(const ObjectId& id) {
  SpillFile::ExtentPtr extent;
  std::unique_lock lock(mutex_);
  disk_done_.wait(lock, [&] { return !reading_.contains(id); });
  if (const Object* found = FindLocked(id)) {
    if (const auto* bytes = std::get_if<Buffer>(found)) return *bytes;
    const Block block = std::get<Block>(*found);
    lock.unlock();  // copying it together may evict
    return block.buffer();
  }
  if (spilled_.contains(id)) extent = spilled_.at(id);
  reading_.insert(id);
  const Finally done([&] {
    if (!lock) lock.lock();
    reading_.erase(id);
    disk_done_.notify_all();
  });
  // Reading allocates, which may evict.
  lock.unlock();
  std::optional<Buffer> object =
      extent ? spill_file_.Read(*extent, memory_) : disk_.Read(id, memory_);
  lock.lock();
  const bool still_wanted = extent ? spilled_.contains(id) : stored_versions_.contains(id.version);
  if (object && still_wanted) AddLocked(id, *object, /*stored=*/!extent);
  return object;
}

void BufferPool::Write(const ObjectId& id, const Buffer& object, BlockStore::Batch& batch) {
  batch.Add(id, object.bytes());
  const std::scoped_lock lock(mutex_);
  stored_versions_.insert(id.version);
}

void BufferPool::NoteDurable(const ObjectId& id) {
  Spilled::node_type freed;  // after the lock
  const std::scoped_lock lock(mutex_);
  stored_versions_.insert(id.version);  // even if it was erased while the batch was written
  freed = spilled_.extract(id);
  if (const auto found = resident_.find(id); found != resident_.end()) found->second.stored = true;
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
  for (const auto& [id, resident] : resident_) {
    for (const std::span piece : PiecesOf(resident.frame->object))
      bytes[id.version] += std::ssize(piece);
  }
  return bytes;
}

std::set<ObjectId> BufferPool::Ephemeral() const {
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
  Spilled::node_type freed;  // after the lock
  const std::scoped_lock lock(mutex_);
  if (const auto found = resident_.find(id); found != resident_.end()) RemoveLocked(found);
  freed = spilled_.extract(id);
}

bool BufferPool::Erase(VersionId version) {
  const ObjectId first{version};
  const ObjectId end{version + 1};
  std::vector<SpillFile::ExtentPtr> extents;  // given back after the lock
  std::unique_lock lock(mutex_);
  for (auto entry = resident_.lower_bound(first); entry != resident_.lower_bound(end);)
    entry = RemoveLocked(entry);
  for (auto entry = spilled_.lower_bound(first); entry != spilled_.lower_bound(end);)
    extents.push_back(std::move(spilled_.extract(entry++).mapped()));
  const bool stored = stored_versions_.erase(version) > 0;
  lock.unlock();
  try {
    if (stored) disk_.Erase(version);
  } catch (const std::exception&) {
    lock.lock();
    stored_versions_.insert(version);  // for the next collection of orphans
    throw;
  }
  return stored;
}

// The least recently used object tells which version gives way. But a matrix is mostly read from
// end to end, again and again, so its oldest block is the next one needed: evicting that would make
// every read a miss. One that has just been used goes instead, except now and then, so that blocks
// that are never read again go too.
BufferPool::Frames::iterator BufferPool::ChooseVictimLocked() {
  constexpr int kEvictionsPerOldest = 8;
  constexpr int kNewestSpared = 4;  // the next tiles may need them too
  // Letting go of a buffer that a task still reads would free nothing.
  const auto idle = [](const Frame& frame) { return !HeadOf(frame.object).shared(); };
  const auto oldest = std::ranges::find_if(by_last_use_, idle);
  if (oldest == by_last_use_.end() || ++evictions_ % kEvictionsPerOldest == 0) return oldest;
  int spared = 0;
  for (auto newer = std::prev(by_last_use_.end()); newer != oldest; --newer) {
    if (newer->used_as == oldest->used_as && idle(*newer) && spared++ == kNewestSpared)
      return newer;
  }
  return oldest;
}

// What a task is reading is freed when that ends.
bool BufferPool::ForgetWidenedLocked() {
  while (!maybe_widened_.empty()) {
    const std::byte* address = maybe_widened_.extract(maybe_widened_.begin()).value();
    auto* block = std::get_if<Block>(&by_address_.at(address)->object);
    if (block != nullptr && block->ForgetWidened()) return true;
  }
  return false;
}

bool BufferPool::EvictOne() {
  SpillFile::ExtentPtr extent;
  std::unique_lock lock(mutex_);
  if (ForgetWidenedLocked()) return true;
  const auto victim = ChooseVictimLocked();
  if (victim == by_last_use_.end()) {
    // What other threads are writing will soon be free.
    if (writing_ == 0) return false;
    disk_done_.wait(lock);
    return true;
  }
  bool needs_copy = false;
  for (const ObjectId& id : victim->objects) {
    if (const auto found = spilled_.find(id); found != spilled_.end()) extent = found->second;
    needs_copy = needs_copy || !resident_.at(id).stored;
  }
  if (extent || !needs_copy) {
    EvictLocked(victim, extent);
    return true;
  }

  ++writing_;
  const Finally done([&] {
    if (!lock) lock.lock();
    --writing_;
    disk_done_.notify_all();
  });
  // While it is shared, no other thread chooses it, and its address stands for no other frame.
  Object object = victim->object;
  lock.unlock();
  extent = spill_file_.Write(PiecesOf(object));
  lock.lock();
  const auto frame = by_address_.find(HeadOf(std::exchange(object, {})).data());
  if (frame != by_address_.end()) EvictLocked(frame->second, extent);
  return true;
}

// A frame that a task has taken meanwhile stays, and can later go without a write.
void BufferPool::EvictLocked(Frames::iterator frame, const SpillFile::ExtentPtr& extent) {
  const bool in_use = HeadOf(frame->object).shared();
  for (const ObjectId& id : std::vector(frame->objects)) {
    const auto resident = resident_.find(id);
    if (!resident->second.stored) spilled_.try_emplace(id, extent);
    if (!in_use) RemoveLocked(resident);
  }
}

}  // namespace cuboid
