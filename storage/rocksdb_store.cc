#include "storage/key_value_store.h"

#include <absl/hash/hash.h>
#include <fcntl.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>
#include <unistd.h>

#include <chrono>
#include <mutex>

#include "core/error.h"
#include "core/format.h"

namespace cuboid {
namespace {

void Check(const rocksdb::Status& status, const std::filesystem::path& folder) {
  if (status.ok()) return;
  throw Error(ErrorCode::kStorage, Format("{}: {}", folder.string(), status.ToString()));
}

rocksdb::Options StoreOptions() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.db_host_id = "";
  // Blocks are large, incompressible and cached by the buffer pool: they go to blob files, which
  // compactions do not rewrite, and RocksDB's own buffers stay small.
  options.enable_blob_files = true;
  options.min_blob_size = KeyValueStore::kLargeValueBytes;
  // A file holds objects of one version, and is deleted when all of that is. Rewriting the files
  // that are only partly garbage would cost far more than it frees.
  options.enable_blob_garbage_collection = false;
  options.allow_fallocate = false;
  options.max_manifest_file_size = 1 << 20;
  options.compression = rocksdb::kNoCompression;
  // A flush spends most of its time on checksums, so two run at once. With more than three
  // buffers, RocksDB would throttle the writer before they are full.
  options.write_buffer_size = 8 << 20;
  options.max_write_buffer_number = 3;
  options.max_background_flushes = 2;
  options.max_background_compactions = 1;
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(4 << 20);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::WriteOptions Unlogged() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

// Hashes of the large values that have passed their checksums. A portable build of RocksDB computes
// those at 1 GB/s, which would be most of the cost of reading a matrix again and again.
class Fingerprints {
 public:
  void Remember(std::string_view key, std::string_view value) {
    if (value.size() < kSmallestValue) return;
    const size_t hash = absl::HashOf(value);
    const std::scoped_lock lock(mutex_);
    hashes_.insert_or_assign(std::string(key), hash);
  }

  std::optional<size_t> Find(std::string_view key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = hashes_.find(std::string(key));
    return found == hashes_.end() ? std::nullopt : std::optional(found->second);
  }

  void Forget(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    hashes_.erase(std::string(key));
  }

 private:
  static constexpr size_t kSmallestValue = 1 << 20;

  mutable std::mutex mutex_;
  std::map<std::string, size_t> hashes_;
};

class RocksDbStore final : public KeyValueStore {
 public:
  RocksDbStore(std::filesystem::path folder, bool read_only) : folder_(std::move(folder)) {
    if (read_only) {
      Check(rocksdb::DB::OpenForReadOnly(StoreOptions(), folder_.string(), &db_), folder_);
      return;
    }
    TendBallast();
    Check(rocksdb::DB::Open(StoreOptions(), folder_.string(), &db_), folder_);
  }

  bool Get(std::string_view key, const std::function<void(Bytes)>& read) const override {
    rocksdb::PinnableSlice value;
    if (!GetAgain(key, value) && !GetVerified(key, value)) return false;
    read(std::as_bytes(std::span(value.data(), value.size())));
    return true;
  }

  std::optional<std::string> KeyFrom(std::string_view key) const override {
    rocksdb::ReadOptions options;
    options.allow_unprepared_value = true;
    const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));
    cursor->Seek(key);
    Check(cursor->status(), folder_);
    if (!cursor->Valid()) return std::nullopt;
    return cursor->key().ToString();
  }

  void Commit(const Changes& changes) override {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : changes) {
      Check(value ? batch.Put(key, *value) : batch.Delete(key), folder_);
    }
    rocksdb::WriteOptions options;
    options.sync = true;
    TendBallast();
    Writing([&] { return db_->Write(options, &batch); });
  }

  void PutUnlogged(std::string_view key, Bytes value) override {
    const rocksdb::Slice slice(reinterpret_cast<const char*>(value.data()), value.size());
    Writing([&] { return db_->Put(Unlogged(), key, slice); });
  }

  void DeleteUnlogged(std::string_view key) override {
    fingerprints_.Forget(key);
    Writing([&] { return db_->Delete(Unlogged(), key); });
  }

  void Flush() override {
    TendBallast();
    Writing([&] { return db_->Flush(rocksdb::FlushOptions()); });
  }

  void Reclaim(std::string_view first, std::string_view end) override {
    Flush();
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Slice from(first);
    const rocksdb::Slice to(end);
    Writing([&] { return db_->CompactRange(options, &from, &to); });
  }

  void AwaitReclaimed() const override {
    rocksdb::WaitForCompactOptions options;
    options.wait_for_purge = true;
    options.timeout = std::chrono::seconds(3);  // other writers may keep it busy for good
    db_->WaitForCompact(options).PermitUncheckedError();
  }

  int64_t disk_bytes() const override {
    uint64_t tables = 0;
    uint64_t blobs = 0;
    db_->GetIntProperty(rocksdb::DB::Properties::kTotalSstFilesSize, &tables);
    db_->GetIntProperty(rocksdb::DB::Properties::kTotalBlobFileSize, &blobs);
    return static_cast<int64_t>(tables + blobs);
  }

 private:
  bool GetVerified(std::string_view key, rocksdb::PinnableSlice& value) const {
    value.Reset();
    const rocksdb::Status status = db_->Get({}, db_->DefaultColumnFamily(), key, &value);
    if (status.IsNotFound()) return false;
    if (status.IsCorruption() || status.IsIOError())
      throw DamagedValue(ErrorCode::kStorage,
                         Format("{}: {}", folder_.string(), status.ToString()));
    Check(status, folder_);
    fingerprints_.Remember(key, value.ToStringView());
    return true;
  }

  // Succeeds only with the very value that `GetVerified` has read before.
  bool GetAgain(std::string_view key, rocksdb::PinnableSlice& value) const {
    const std::optional<size_t> fingerprint = fingerprints_.Find(key);
    rocksdb::ReadOptions unverified;
    unverified.verify_checksums = false;
    unverified.fill_cache = false;
    return fingerprint && db_->Get(unverified, db_->DefaultColumnFamily(), key, &value).ok() &&
           absl::HashOf(value.ToStringView()) == *fingerprint;
  }

  // Deleting takes a little space before it frees any. So a file is kept to be given up for that,
  // in case something else fills the disk.
  void TendBallast() const {
    constexpr off_t kBallastBytes = 1 << 20;
    const std::filesystem::path ballast = folder_ / "BALLAST";
    std::error_code failure;
    const uintmax_t available = std::filesystem::space(folder_, failure).available;
    if (available < kBallastBytes / 2) std::filesystem::remove(ballast, failure);
    if (available < 8 * kBallastBytes) return;
    const int file = open(ballast.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return;
    posix_fallocate(file, 0, kBallastBytes);
    close(file);
  }

  // After a failed write RocksDB refuses all others, until it is told to try again.
  template <typename Write>
  void Writing(const Write& write) {
    if (write().ok()) return;
    TendBallast();
    db_->Resume().PermitUncheckedError();
    Check(write(), folder_);
  }

  std::filesystem::path folder_;
  std::unique_ptr<rocksdb::DB> db_;
  mutable Fingerprints fingerprints_;
};

}  // namespace

std::unique_ptr<KeyValueStore> OpenRocksDb(const std::filesystem::path& folder) {
  return std::make_unique<RocksDbStore>(folder, /*read_only=*/false);
}

std::unique_ptr<const KeyValueStore> PeekAtRocksDb(const std::filesystem::path& folder) {
  return std::make_unique<RocksDbStore>(folder, /*read_only=*/true);
}

}  // namespace cuboid
