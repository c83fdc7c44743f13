#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/memory_pool.h"
#include "core/base/object.h"
#include "proto/records.h"
#include "storage/blob_files.h"
#include "storage/data_folder.h"
#include "storage/key_value_store.h"

namespace cuboid {

// A worker's folder: who the worker is, and its objects on disk. The key-value store has a key for
// each object. The objects of a small version lie there too, and cost one synced write to its log.
// Those of a large one lie in blob files, are written once, and free their space at once.
// Thread-safe.
class BlockStore {
 public:
  // A version is large if one batch has more of it.
  static constexpr int64_t kSmallVersionBytes = 64 << 10;

  // The objects of one request, best in the order of their versions. An object replaces any with
  // its id. If the batch fails or is not committed, each is whole or as before. For one thread.
  class Batch {
   public:
    // `store` must outlive it.
    explicit Batch(BlockStore& store) : store_(store) {}

    void Add(const ObjectId& id, std::span<const std::byte> bytes);
    // Makes them all durable, as those of the request with this sequence number.
    void Commit(SequenceNumber sequence);

   private:
    void AppendToFile(const ObjectId& id, std::span<const std::byte> bytes);
    void EndVersion();

    BlockStore& store_;
    // The latest version: its objects while it is small, and then its file.
    VersionId version_ = 0;
    std::vector<std::pair<ObjectId, std::string>> held_;
    int64_t held_bytes_ = 0;
    std::unique_ptr<BlobFiles::Draft> file_;
    // What is not yet committed of the earlier ones.
    KeyValueStore::Changes changes_;
    int64_t logged_bytes_ = 0;
    std::vector<std::unique_ptr<BlobFiles::Draft>> finished_files_;
  };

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
  void RequireRoom(int64_t bytes);

  bool Contains(const ObjectId& id) const;
  // Throws a `DamagedValue` if it is.
  std::optional<Buffer> Read(const ObjectId& id, MemoryPool& pool) const;

  // Makes the checks that follow read the disk.
  void EmptyCaches() const { store_->EmptyCaches(); }
  // As `Read`, but it gives only the size.
  std::optional<int64_t> Check(const ObjectId& id) const;
  // Of the key-value store.
  std::optional<StoreFault> CheckFiles() { return store_->CheckFiles(); }

  // Those of which it has anything.
  std::vector<VersionId> Versions() const;
  std::vector<ObjectId> Objects() const;
  int64_t disk_bytes() const { return store_->disk_bytes() + blobs_.disk_bytes(); }

  // A power cut may bring the objects back; they are then collected as orphans.
  void Erase(VersionId version);
  void Erase(const ObjectId& id);
  // Gives back the space of what has been erased or replaced, or left by a crash. That of small
  // versions waits until there is enough of it.
  void Reclaim();

 private:
  void Write(KeyValueStore::Changes changes,
             std::span<const std::unique_ptr<BlobFiles::Draft>> files, SequenceNumber sequence);
  // Calls one of the two, or tells that there is no such object.
  bool Find(const ObjectId& id, const std::function<void(KeyValueStore::Bytes)>& in_store,
            const std::function<void(const BlobHandle&)>& in_file) const;
  void EraseKeys(VersionId version, std::string_view prefix);
  void SweepFiles();

  DataFolder folder_;
  std::unique_ptr<KeyValueStore> store_;
  BlobFiles blobs_;
  mutable std::mutex writing_;   // while objects' keys change, or their files are swept
  std::set<VersionId> unswept_;  // their files may have bytes that no key names
  std::mutex confirming_;

  // Copies of what is on disk, which can be told even while that fails.
  mutable std::mutex mutex_;
  std::optional<WorkerIdentity> identity_;
  std::atomic<SequenceNumber> written_;
  std::atomic<SequenceNumber> committed_ = 0;
};

}  // namespace cuboid
