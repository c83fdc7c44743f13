#include "storage/key_value_store.h"

#include <absl/hash/hash.h>
#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "storage/ballast.h"
#include "storage/rocksdb_handle.h"
#include "storage/seal.h"

namespace cuboid {
namespace {

using rocksdb::DB;

// The store's own keys, which give its `WriteCounts`. Each commit adds its number and deletes the
// one before, except 0. So a store that has lost commits between others has more than two, or no 0.
constexpr std::string_view kCommitPrefix = "~commit/";
constexpr std::string_view kFlushesKey = "~flushes";

std::string KeyOfCommit(uint64_t number) { return Format("{}{:020}", kCommitPrefix, number); }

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

// The keys that were deleted since the last flush, to be deleted again if RocksDB forgets.
class PendingDeletes {
 public:
  void Add(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    serials_.insert_or_assign(std::string(key), ++latest_);
  }

  void Remove(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    serials_.erase(std::string(key));
  }

  uint64_t latest() const { return latest_; }
  void RemoveUpTo(uint64_t serial) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(serials_, [&](const auto& entry) { return entry.second <= serial; });
  }

  rocksdb::Status Repeat(DB& db) const {
    rocksdb::WriteBatch batch;
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, serial] : serials_) batch.Delete(key).PermitUncheckedError();
    return serials_.empty() ? rocksdb::Status() : db.Write(Unlogged(), &batch);
  }

 private:
  mutable std::mutex mutex_;
  std::atomic<uint64_t> latest_ = 0;
  std::map<std::string, uint64_t> serials_;
};

class RocksDbStore final : public KeyValueStore {
 public:
  enum class Opening : uint8_t { kWhole, kSalvaged, kInUseElsewhere };

  // It is opened when it is first used. A store that another process writes seems to lack writes.
  // Only a seal can tell whether a bad record of the log was ever acknowledged.
  RocksDbStore(const std::filesystem::path& folder, Opening opening)
      : folder_(folder),
        seal_(folder),
        db_(
            folder,
            seal_.counts().commits > 0 || opening == Opening::kSalvaged
                ? RocksDbHandle::BadLogRecord::kEndsTheLog
                : RocksDbHandle::BadLogRecord::kIsDamage,
            [this, opening](DB& db) {
              if (opening != Opening::kInUseElsewhere) RequireWhole(db);
            },
            [this](DB& db) { return pending_deletes_.Repeat(db); }) {}

  void OpenToWrite() {
    TendBallast(folder_);
    // Or a new store would be made where only the seal is left.
    if (seal_.counts().commits + seal_.counts().flushes > 0) db_.Read([](DB&) {});
    RetryFailedWrite([&] { db_.Write([](DB&) { return rocksdb::Status(); }); });
    // Puts what release 0.1 has written, which counted nothing, under the seal.
    if (commits_ == 0 && flushes_ == 0 && KeyFrom("")) Flush();
  }

  bool Get(std::string_view key, const std::function<void(Bytes)>& read) const override {
    bool found = false;
    db_.Read([&](DB& db) {
      rocksdb::PinnableSlice value;
      found = GetAgain(db, key, value) || GetVerified(db, key, value);
      if (found) read(std::as_bytes(std::span(value.data(), value.size())));
    });
    return found;
  }

  std::optional<std::string> KeyFrom(std::string_view key) const override {
    std::optional<std::string> found;
    db_.Read([&](DB& db) { found = KeyFrom(db, key); });
    return found;
  }

  void Commit(const Changes& changes) override {
    const std::scoped_lock lock(committing_);
    uint64_t number = 0;
    const auto commit = [&](DB& db) {
      number = commits_ + 1;  // an opening may find that the last one, which failed, was written
      Changes all = changes;
      all[KeyOfCommit(number)] = "";
      all[KeyOfCommit(number - 1)] = number == 1 ? std::optional("") : std::nullopt;
      rocksdb::WriteBatch batch;
      for (const auto& [key, value] : all)
        CheckStatus(value ? batch.Put(key, *value) : batch.Delete(key), folder_);
      rocksdb::WriteOptions options;
      options.sync = true;
      return db.Write(options, &batch);
    };
    TendBallast(folder_);
    RetryFailedWrite([&] { db_.Write(commit); });
    commits_ = number;
    seal_.Raise({.commits = number});
  }

  void PutUnlogged(std::string_view key, Bytes value) override {
    const rocksdb::Slice slice(reinterpret_cast<const char*>(value.data()), value.size());
    pending_deletes_.Remove(key);
    db_.Write([&](DB& db) { return db.Put(Unlogged(), key, slice); });
  }

  void DeleteUnlogged(std::string_view key) override {
    fingerprints_.Forget(key);
    RetryFailedWrite([&] {
      db_.Write([&](DB& db) {
        rocksdb::Status status = db.Delete(Unlogged(), key);
        if (status.ok()) pending_deletes_.Add(key);
        return status;
      });
    });
  }

  void Flush() override {
    TendBallast(folder_);
    db_.Write([&](DB& db) { return Flush(db); });
  }

  int64_t failures() const override { return db_.closings(); }

  void Reclaim(std::string_view first, std::string_view end) override {
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Slice from(first);
    const rocksdb::Slice to(end);
    TendBallast(folder_);
    RetryFailedWrite([&] {
      db_.Write([&](DB& db) {
        const rocksdb::Status flushed = Flush(db);
        return flushed.ok() ? db.CompactRange(options, &from, &to) : flushed;
      });
    });
  }

  void AwaitReclaimed() const override {
    rocksdb::WaitForCompactOptions options;
    options.wait_for_purge = true;
    options.timeout = std::chrono::seconds(3);  // other writers may keep it busy for good
    db_.Read([&](DB& db) { db.WaitForCompact(options).PermitUncheckedError(); });
  }

  int64_t disk_bytes() const override {
    uint64_t tables = 0;
    uint64_t blobs = 0;
    try {
      db_.Read([&](DB& db) {
        db.GetIntProperty(DB::Properties::kTotalSstFilesSize, &tables);
        db.GetIntProperty(DB::Properties::kTotalBlobFileSize, &blobs);
      });
    } catch (const Error&) {
      return 0;
    }
    return static_cast<int64_t>(tables + blobs);
  }

 private:
  void RequireWhole(DB& db) {
    std::vector<uint64_t> commits;
    for (auto key = KeyFrom(db, kCommitPrefix); key && key->starts_with(kCommitPrefix);
         key = KeyFrom(db, *key + '\0'))
      commits.push_back(ParseNumber<uint64_t>(key->substr(kCommitPrefix.size())).value_or(0));
    WriteCounts found{.commits = commits.empty() ? 0 : commits.back()};
    if (rocksdb::PinnableSlice value; GetVerified(db, kFlushesKey, value))
      found.flushes = ParseNumber<uint64_t>(value.ToStringView()).value_or(0);

    const WriteCounts sealed = seal_.counts();
    const bool has_gap = !commits.empty() && commits != std::vector<uint64_t>{0, found.commits};
    if (has_gap || found.flushes < sealed.flushes)
      throw DamagedValue(folder_, "its MANIFEST file has lost its latest records");
    if (found.commits < sealed.commits) {
      throw DamagedValue(folder_, Format("{} of its {} commits are missing from its .log file",
                                         sealed.commits - found.commits, sealed.commits));
    }
    commits_ = found.commits;
    flushes_ = found.flushes;
  }

  rocksdb::Status Flush(DB& db) {
    const uint64_t deletes = pending_deletes_.latest();
    std::unique_lock lock(counting_);
    const uint64_t number = ++flushes_;
    rocksdb::Status status = db.Put(Unlogged(), kFlushesKey, std::to_string(number));
    lock.unlock();
    if (status.ok()) status = db.Flush({});
    if (!status.ok()) return status;
    pending_deletes_.RemoveUpTo(deletes);
    seal_.Raise({.flushes = number});
    return status;
  }

  std::optional<std::string> KeyFrom(DB& db, std::string_view key) const {
    rocksdb::ReadOptions options;
    options.allow_unprepared_value = true;
    const std::unique_ptr<rocksdb::Iterator> cursor(db.NewIterator(options));
    cursor->Seek(key);
    CheckStatus(cursor->status(), folder_);
    if (!cursor->Valid()) return std::nullopt;
    return cursor->key().ToString();
  }

  bool GetVerified(DB& db, std::string_view key, rocksdb::PinnableSlice& value) const {
    value.Reset();
    const rocksdb::Status status = db.Get({}, db.DefaultColumnFamily(), key, &value);
    if (status.IsNotFound()) return false;
    CheckStatus(status, folder_);
    fingerprints_.Remember(key, value.ToStringView());
    return true;
  }

  // Succeeds only with the very value that `GetVerified` has read before.
  bool GetAgain(DB& db, std::string_view key, rocksdb::PinnableSlice& value) const {
    const std::optional<size_t> fingerprint = fingerprints_.Find(key);
    rocksdb::ReadOptions unverified;
    unverified.verify_checksums = false;
    unverified.fill_cache = false;
    return fingerprint && db.Get(unverified, db.DefaultColumnFamily(), key, &value).ok() &&
           absl::HashOf(value.ToStringView()) == *fingerprint;
  }

  const std::filesystem::path folder_;
  Seal seal_;
  PendingDeletes pending_deletes_;
  mutable Fingerprints fingerprints_;
  std::mutex committing_;
  std::atomic<uint64_t> commits_ = 0;
  std::mutex counting_;  // so that the number of flushes is written in order
  std::atomic<uint64_t> flushes_ = 0;
  mutable RocksDbHandle db_;
};

}  // namespace

int KeyValueStore::MostOpenFiles() {
  return static_cast<int>(std::min<int64_t>(256, sysconf(_SC_OPEN_MAX) / 4));
}

DamagedValue::DamagedValue(const std::filesystem::path& folder, std::string_view fault)
    : Error(ErrorCode::kStorage, Format("{} is damaged: {}", folder.string(), fault)) {}

std::unique_ptr<KeyValueStore> OpenRocksDb(const std::filesystem::path& folder) {
  auto store = std::make_unique<RocksDbStore>(folder, RocksDbStore::Opening::kWhole);
  store->OpenToWrite();
  return store;
}

std::unique_ptr<KeyValueStore> SalvageRocksDb(const std::filesystem::path& folder) {
  Seal::Break(folder);
  auto store = std::make_unique<RocksDbStore>(folder, RocksDbStore::Opening::kSalvaged);
  store->OpenToWrite();
  return store;
}

std::unique_ptr<const KeyValueStore> PeekAtRocksDb(const std::filesystem::path& folder) {
  return std::make_unique<RocksDbStore>(folder, RocksDbStore::Opening::kInUseElsewhere);
}

}  // namespace cuboid
