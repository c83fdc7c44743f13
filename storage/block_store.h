#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/base/memory_pool.h"
#include "core/base/object.h"
#include "proto/records.h"
#include "storage/data_folder.h"
#include "storage/key_value_store.h"

namespace cuboid {

// A worker's folder: who the worker is, and its objects on disk. Thread-safe.
class BlockStore {
 public:
  explicit BlockStore(const std::filesystem::path& folder, const StoreOpener& open = OpenRocksDb);

  const std::filesystem::path& folder() const { return folder_.path(); }
  void UpgradeFolder() { folder_.Upgrade(); }

  // Empty until the worker has been enrolled in a database.
  std::optional<WorkerIdentity> identity() const;
  void SetIdentity(const WorkerIdentity& identity);
  // Even if another process has the folder open.
  static std::optional<WorkerIdentity> IdentityIn(const std::filesystem::path& folder);

  Watermark watermark() const;
  // Remembers, durably, that the catalog has had this commit.
  void Confirm(SequenceNumber commit);

  // Throws, with the sizes, unless the disk can take this much more and keep a little free.
  void RequireRoom(int64_t bytes) const;

  // The object survives a crash, or a failed write, only after the next `Sync`.
  void Write(const ObjectId& id, std::span<const std::byte> bytes);
  // Calls `write`, and makes all objects durable that the store has by then, as those of the
  // request with this sequence number. If a failed write undoes some, it calls `write` once more.
  void Sync(SequenceNumber sequence, const std::function<void()>& write);

  bool Contains(const ObjectId& id) const;
  // Throws a `DamagedValue` if it is.
  std::optional<Buffer> Read(const ObjectId& id, MemoryPool& pool) const;

  std::vector<VersionId> Versions() const;
  std::vector<ObjectId> Objects() const;
  int64_t disk_bytes() const { return store_->disk_bytes(); }

  // A crash may bring the objects back; they are then collected as orphans.
  void Erase(VersionId version);
  void Erase(const ObjectId& id);
  // Gives back the space of what has been erased from the versions in this range, both included.
  void Reclaim(VersionId first, VersionId last);

 private:
  DataFolder folder_;
  std::unique_ptr<KeyValueStore> store_;
  std::atomic<int64_t> unsynced_bytes_ = 0;
  std::mutex writing_;
  std::optional<VersionId> last_written_;  // the version of the latest large object
  std::mutex confirming_;

  // Copies of what is on disk, which can be told even while that fails.
  mutable std::mutex mutex_;
  std::optional<WorkerIdentity> identity_;
  std::atomic<SequenceNumber> written_;
  std::atomic<SequenceNumber> committed_ = 0;
};

}  // namespace cuboid
