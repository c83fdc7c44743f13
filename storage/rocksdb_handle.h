#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <shared_mutex>

namespace rocksdb {
class Cache;
class DB;
class Status;
}  // namespace rocksdb

namespace cuboid {

// Throws unless it is good: a `DamagedValue` if the fault lies in the files of `folder`.
void CheckStatus(const rocksdb::Status& status, const std::filesystem::path& folder);

// A RocksDB database that outlasts its errors. After a failed write RocksDB refuses all others, and
// `Resume` clears few of the causes, so this closes it, and opens it again when it is next needed.
// If it cannot be opened for writing, it can still be read. Thread-safe.
class RocksDbHandle {
 public:
  using Use = std::function<void(rocksdb::DB&)>;
  using Change = std::function<rocksdb::Status(rocksdb::DB&)>;
  // One that fails its checksum may be damage, or the write that a power cut has torn.
  enum class BadLogRecord : uint8_t { kIsDamage, kEndsTheLog };

  // `inspect` sees each opening while it is read-only, and may throw. That is the time to find
  // damage: opening to write deletes the files that a damaged manifest no longer lists.
  RocksDbHandle(std::filesystem::path folder, BadLogRecord bad_record, Use inspect);
  RocksDbHandle(const RocksDbHandle&) = delete;
  RocksDbHandle& operator=(const RocksDbHandle&) = delete;
  ~RocksDbHandle();

  void Read(const Use& read);
  // Creates the database if the folder has never held one. Throws a `FailedWrite`, unless the files
  // are damaged.
  void Write(const Change& change);

  // Its own, and what the kernel keeps of all but its blob files.
  void EmptyCaches() const;

 private:
  void OpenToReadLocked();
  rocksdb::Status OpenToWriteLocked();
  [[noreturn]] void FailLocked(const rocksdb::Status& status) const;

  const std::filesystem::path folder_;
  const BadLogRecord bad_record_;
  const Use inspect_;
  const std::shared_ptr<rocksdb::Cache> cache_;
  std::shared_mutex mutex_;  // shared by the users of `db_`
  std::unique_ptr<rocksdb::DB> db_;
  bool writable_ = false;
  int64_t closings_ = 0;
};

}  // namespace cuboid
