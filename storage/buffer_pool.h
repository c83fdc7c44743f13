#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "core/base/memory_pool.h"
#include "core/base/object.h"
#include "core/data/block.h"
#include "storage/block_store.h"
#include "storage/spill_file.h"

namespace cuboid {

// A worker's objects. They live in memory until the budget is spent. Then those that nobody is
// reading give way, least recently used first, and are spilled unless the disk has them already.
// Objects that are one buffer, as a block and its copy in a slice are, give way together.
// A packed block keeps what kernels have widened of it, but that gives way before any object.
// Thread-safe. No thread reads or writes a disk while it holds the lock.
class BufferPool {
 public:
  BufferPool(MemoryPool& memory, BlockStore& disk);
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  // `object` comes from the memory pool. An id that is in use keeps its object, which is the same.
  void Insert(const ObjectId& id, Buffer object);
  void Insert(const ObjectId& id, Block block);
  // Threads that miss the same object share one read.
  std::optional<Buffer> Find(const ObjectId& id);
  // Unlike `Find`, it never copies a block together. Throws if the object is none.
  std::optional<Block> FindBlockInMemory(const ObjectId& id);

  // Writes the object to the block store, which need not have it until the batch is committed.
  void Write(const ObjectId& id, const Buffer& object, BlockStore::Batch& batch);
  // After which the object needs no other copy.
  void NoteDurable(const ObjectId& id);
  bool IsOnDisk(const ObjectId& id) const { return disk_.Contains(id); }

  std::set<VersionId> Versions() const;
  bool Contains(VersionId version) const;
  std::map<VersionId, int64_t> ResidentBytes() const;
  // Those in memory or spilled, whether or not the block store has them too.
  std::set<ObjectId> Ephemeral() const;

  // Tells whether the block store had any of it.
  bool Erase(VersionId version);
  void Erase(const ObjectId& id);
  // For one that the block store does not have.
  void Release(const ObjectId& id);

  const SpillFile& spill_file() const { return spill_file_; }

 private:
  // Bytes, until they are known to be a block.
  using Object = std::variant<Buffer, Block>;
  // An object in memory.
  struct Frame {
    Object object;
    std::vector<ObjectId> objects;  // never empty
    VersionId used_as = 0;          // most recently
  };
  using Frames = std::list<Frame>;
  struct Resident {
    Frames::iterator frame;
    bool stored = false;  // in the block store
  };
  using Residents = std::map<ObjectId, Resident>;
  using Spilled = std::map<ObjectId, SpillFile::ExtentPtr>;

  Object* FindLocked(const ObjectId& id);
  void AddLocked(const ObjectId& id, Object object, bool stored);
  void TouchLocked(Frames::iterator frame, VersionId version);
  Residents::iterator RemoveLocked(Residents::iterator resident);
  Frames::iterator ChooseVictimLocked();
  bool ForgetWidenedLocked();
  bool EvictOne();
  void EvictLocked(Frames::iterator frame, const SpillFile::ExtentPtr& extent);

  MemoryPool& memory_;
  BlockStore& disk_;
  SpillFile spill_file_;

  mutable std::mutex mutex_;
  Frames by_last_use_;  // oldest first
  std::unordered_map<const std::byte*, Frames::iterator> by_address_;
  std::unordered_set<const std::byte*> maybe_widened_;  // the addresses of such frames
  Residents resident_;
  // An object that is read back keeps its extent, so that it is written only once.
  Spilled spilled_;
  std::set<VersionId> stored_versions_;
  int64_t evictions_ = 0;
  std::set<ObjectId> reading_;
  int writing_ = 0;  // how many victims are on their way to the spill file
  std::condition_variable disk_done_;
};

}  // namespace cuboid
