#include "storage/rocksdb_handle.h"

#include <fcntl.h>
#include <rocksdb/advanced_cache.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include "core/base/string_format.h"
#include "storage/ballast.h"
#include "storage/key_value_store.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;

rocksdb::Options StoreOptions(RocksDbHandle::BadLogRecord bad_record,
                              const std::shared_ptr<rocksdb::Cache>& cache) {
  rocksdb::Options options;
  options.db_host_id = "";
  options.wal_recovery_mode = bad_record == RocksDbHandle::BadLogRecord::kEndsTheLog
                                  ? rocksdb::WALRecoveryMode::kPointInTimeRecovery
                                  : rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.allow_fallocate = false;
  options.max_manifest_file_size = 1 << 20;
  options.compression = rocksdb::kNoCompression;
  // Most keys are written and deleted near the end of the order. With small tables, a compaction
  // rewrites little else.
  options.write_buffer_size = 2 << 20;
  options.target_file_size_base = 2 << 20;
  options.max_bytes_for_level_base = 16 << 20;
  options.max_background_flushes = 1;
  options.max_background_compactions = 1;
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = cache;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.max_open_files = KeyValueStore::MostOpenFiles();
  options.table_cache_numshardbits = 2;  // each shard rounds its share of those up
  options.max_file_opening_threads = 1;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

// Whether the process has run out of something. RocksDB gives the cause only in words, and while it
// opens a database it even calls that corruption.
bool IsShortage(const rocksdb::Status& status) {
  const std::string text = status.ToString();
  return std::ranges::any_of(std::array{EMFILE, ENFILE, ENOMEM}, [&](int cause) {
    return text.find(std::generic_category().message(cause)) != std::string::npos;
  });
}

// A crash during its creation leaves other files, but none of these.
bool HasHeldDatabase(const fs::path& folder) {
  return fs::exists(folder) &&
         std::ranges::any_of(fs::directory_iterator(folder), [](const fs::path& file) {
           return file.filename() == "CURRENT" || file.extension() == ".log" ||
                  file.extension() == ".sst" || file.extension() == ".blob";
         });
}

}  // namespace

void CheckStatus(const rocksdb::Status& status, const fs::path& folder) {
  if (status.ok()) return;
  if (!IsShortage(status) && (status.IsCorruption() || status.IsIOError()))
    throw DamagedValue(folder, status.ToString());
  throw Error(ErrorCode::kStorage, Format("{}: {}", folder.string(), status.ToString()));
}

RocksDbHandle::RocksDbHandle(fs::path folder, BadLogRecord bad_record, Use inspect)
    : folder_(std::move(folder)),
      bad_record_(bad_record),
      inspect_(std::move(inspect)),
      cache_(rocksdb::NewLRUCache(4 << 20)) {}

RocksDbHandle::~RocksDbHandle() = default;

void RocksDbHandle::Read(const Use& read) {
  std::shared_lock shared(mutex_);
  while (!db_) {
    shared.unlock();
    if (const std::scoped_lock alone(mutex_); !db_) OpenToReadLocked();
    shared.lock();
  }
  read(*db_);
}

void RocksDbHandle::Write(const Change& change) {
  std::shared_lock shared(mutex_);
  while (!writable_) {
    shared.unlock();
    if (const std::scoped_lock alone(mutex_); !writable_) {
      if (const rocksdb::Status status = OpenToWriteLocked(); !status.ok()) FailLocked(status);
    }
    shared.lock();
  }
  const rocksdb::Status status = change(*db_);
  if (status.ok()) return;
  const int64_t closings = closings_;
  shared.unlock();
  const std::scoped_lock alone(mutex_);
  if (closings_ == closings) {
    db_.reset();
    writable_ = false;
    ++closings_;
  }
  FailLocked(status);
}

void RocksDbHandle::EmptyCaches() const {
  cache_->EraseUnRefEntries();
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_, ignored)) {
    // Closing the lock's file would give up the lock.
    if (file.path().filename() == "LOCK") continue;
    const int descriptor = open(file.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) continue;
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    close(descriptor);
  }
}

void RocksDbHandle::FailLocked(const rocksdb::Status& status) const {
  if (status.IsCorruption() && !IsShortage(status)) throw DamagedValue(folder_, status.ToString());
  DropBallast(folder_);
  throw FailedWrite(ErrorCode::kStorage, Format("{}: {}", folder_.string(), status.ToString()));
}

void RocksDbHandle::OpenToReadLocked() {
  std::unique_ptr<rocksdb::DB> db;
  CheckStatus(
      rocksdb::DB::OpenForReadOnly(StoreOptions(bad_record_, cache_), folder_.string(), &db),
      folder_);
  inspect_(*db);
  db_ = std::move(db);
}

rocksdb::Status RocksDbHandle::OpenToWriteLocked() {
  rocksdb::Options options = StoreOptions(bad_record_, cache_);
  options.create_if_missing = !db_ && !HasHeldDatabase(folder_);
  if (!db_ && !options.create_if_missing) OpenToReadLocked();
  db_.reset();
  rocksdb::Status status = rocksdb::DB::Open(options, folder_.string(), &db_);
  writable_ = status.ok();
  if (!writable_) db_.reset();
  return status;
}

}  // namespace cuboid
