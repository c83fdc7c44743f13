#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/base/cached_thread_pool.h"
#include "core/base/memory_pool.h"
#include "core/base/object.h"

namespace cuboid {

// Where an object lies among the files of its version. These 32 bytes are stored as they are.
struct BlobHandle {
  uint64_t file = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
  uint64_t checksum = 0;  // XXH3-64
};

// The folder that holds the objects of large versions, apart from their keys, as in "WiscKey:
// Separating Keys from Values in SSD-conscious Storage". A file has objects of one version, one
// after the other, and nothing else. It is written once. Thread-safe.
class BlobFiles {
 public:
  // A new file. It is deleted with this object, unless `Adopt` has taken it. For one thread.
  class Draft {
   public:
    Draft(BlobFiles& files, VersionId version);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    BlobHandle Append(std::span<const std::byte> object);
    // Waits until the disk has it all.
    void Finish();

   private:
    friend class BlobFiles;

    const VersionId version_;
    const uint64_t number_;
    std::filesystem::path path_;  // empty once it is adopted
    int descriptor_;
    int64_t bytes_ = 0;
    int64_t submitted_bytes_ = 0;  // that the disk has been told to write
  };

  // It changes no file.
  explicit BlobFiles(std::filesystem::path folder);

  // Keeps finished files. Once this returns, a crash leaves them whole.
  void Adopt(std::span<const std::unique_ptr<Draft>> drafts);

  // These throw a `DamagedValue` unless the file has the very bytes that were written.
  Buffer Read(VersionId version, const BlobHandle& handle, MemoryPool& pool) const;
  // It reads the disk and not the kernel's cache, where the file system can.
  void Verify(VersionId version, const BlobHandle& handle) const;

  std::vector<VersionId> Versions() const;
  bool Contains(VersionId version) const;
  int64_t disk_bytes() const { return disk_bytes_; }

  // Gives up all of the version's bytes but those. Files without any wait for `Purge`.
  void KeepOnly(VersionId version, std::vector<BlobHandle> handles);
  // Deletes them in the background, since a gigabyte can take a large part of a second.
  void Purge();
  void AwaitPurged();

 private:
  using FileId = std::pair<VersionId, uint64_t>;

  std::filesystem::path PathOf(FileId file) const;
  void NoteSizeLocked(FileId file);
  void DropLocked(FileId file);

  const std::filesystem::path folder_;
  std::atomic<uint64_t> next_number_ = 0;
  std::atomic<int64_t> disk_bytes_ = 0;

  mutable std::mutex mutex_;
  std::map<FileId, int64_t> sizes_;  // without their holes
  std::vector<std::filesystem::path> dropped_;

  std::mutex purging_mutex_;
  BackgroundJob<void> purging_;
};

}  // namespace cuboid
