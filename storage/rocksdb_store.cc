#include "storage/key_value_store.h"

#include <absl/hash/hash.h>
#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "storage/ballast.h"
#include "storage/rocksdb_handle.h"
#include "storage/seal.h"

namespace cuboid {
namespace {

using rocksdb::DB;
using BadLogRecord = RocksDbHandle::BadLogRecord;

// The store's own keys, which give its `WriteCounts`. Each commit adds its number and deletes the
// one before, except 0. So a store that has lost commits between others has more than two, or no 0.
constexpr std::string_view kCommitPrefix = "~commit/";
constexpr std::string_view kFlushesKey = "~flushes";

std::string KeyOfCommit(uint64_t number) { return Format("{}{:020}", kCommitPrefix, number); }

// The first failure may be an old one of the store's own threads, or may itself have made room.
void RetryFailedWrite(const std::function<void()>& write) {
  try {
    write();
  } catch (const FailedWrite&) {
    write();
  }
}

// The first key after all that start with `prefix`. Empty if there is none.
std::string EndOf(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (!end.empty()) end.back() = static_cast<char>(static_cast<uint8_t>(end.back()) + 1);
  return end;
}

// It reads none of the values that format 1 has put into RocksDB's blob files. With an `end`, it
// does not pass over the deleted keys beyond that.
std::unique_ptr<rocksdb::Iterator> NewCursor(DB& db, const rocksdb::Slice* end = nullptr,
                                             rocksdb::ReadTier tier = rocksdb::kReadAllTier) {
  rocksdb::ReadOptions options;
  options.allow_unprepared_value = true;
  options.iterate_upper_bound = end;
  options.read_tier = tier;
  return std::unique_ptr<rocksdb::Iterator>(db.NewIterator(options));
}

// The size of what such a cursor finds under the key. Damage is for others to notice.
std::optional<int64_t> SizeAt(DB& db, const std::string& key, rocksdb::ReadTier tier) {
  const std::string next = key + '\0';
  const rocksdb::Slice end(next);
  const auto cursor = NewCursor(db, &end, tier);
  cursor->Seek(key);
  return cursor->Valid() ? std::optional<int64_t>(cursor->value().size()) : std::nullopt;
}

int64_t PropertyOf(DB& db, const std::string& name) {
  uint64_t value = 0;
  db.GetIntProperty(name, &value);
  return static_cast<int64_t>(value);
}

// Hashes of the large values of format 1 that have passed their checksums. A portable build of
// RocksDB computes those at 1 GB/s, which would be most of the cost of reading a matrix again.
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

// What has been deleted, and takes space in files until their keys are compacted.
struct DeadValues {
  std::string first_key;
  std::string last_key;
  int64_t bytes = 0;
  bool any_large = false;  // of format 1

  void Add(const std::string& key, int64_t value_bytes) {
    first_key = bytes == 0 ? key : std::min(first_key, key);
    last_key = std::max(last_key, key);
    bytes += std::ssize(key) + value_bytes;
  }
};

class RocksDbStore final : public KeyValueStore {
 public:
  enum class Opening : uint8_t { kWhole, kSalvaged, kInUseElsewhere };

  // It is opened when it is first used. A store that another process writes seems to lack writes.
  RocksDbStore(const std::filesystem::path& folder, Opening opening)
      : folder_(folder),
        seal_(folder),
        db_(folder, opening == Opening::kSalvaged ? BadLogRecord::kEndsTheLog : LogRule(),
            [this, opening](DB& db) {
              if (opening == Opening::kInUseElsewhere) return;
              const WriteCounts counts = RequireWhole(db);
              commits_ = counts.commits;
              flushes_ = counts.flushes;
            }) {}

  void OpenToWrite() {
    TendBallast(folder_);
    // Or a new store would be made where only the seal is left.
    if (seal_.counts().commits + seal_.counts().flushes > 0) db_.Read([](DB&) {});
    RetryFailedWrite([&] { db_.Write([](DB&) { return rocksdb::Status(); }); });
    // Puts what release 0.1 has written, which counted nothing, under the seal.
    if (commits_ == 0 && flushes_ == 0 && KeyFrom("")) Flush();
    // An earlier process may have deleted large values of format 1, and not lived to compact them.
    db_.Read([&](DB& db) {
      if (PropertyOf(db, DB::Properties::kNumBlobFiles) > 0)
        dead_ = {.last_key = "~", .bytes = 1, .any_large = true};
    });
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

  void Scan(std::string_view prefix,
            const std::function<void(std::string_view, Bytes)>& visit) const override {
    const std::string after = EndOf(prefix);
    const rocksdb::Slice end(after);
    db_.Read([&](DB& db) {
      const auto cursor = NewCursor(db, after.empty() ? nullptr : &end);
      for (cursor->Seek(prefix); cursor->Valid(); cursor->Next())
        visit(cursor->key().ToStringView(),
              std::as_bytes(std::span(cursor->value().ToStringView())));
      CheckStatus(cursor->status(), folder_);
    });
  }

  void Commit(const Changes& changes) override {
    const std::scoped_lock lock(writing_);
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

  void Delete(std::span<const std::string> keys) override {
    if (keys.empty()) return;
    rocksdb::WriteBatch batch;
    for (const std::string& key : keys) {
      fingerprints_.Forget(key);
      CheckStatus(batch.Delete(key), folder_);
    }
    const std::scoped_lock lock(writing_);
    db_.Read([&](DB& db) { NoteDeadLocked(db, keys); });
    TendBallast(folder_);
    RetryFailedWrite([&] { db_.Write([&](DB& db) { return db.Write({}, &batch); }); });
  }

  void Reclaim() override {
    const std::optional<DeadValues> dead = FlushIfWorthCompacting();
    if (!dead) return;
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Slice first(dead->first_key);
    const rocksdb::Slice last(dead->last_key);
    RetryFailedWrite(
        [&] { db_.Write([&](DB& db) { return db.CompactRange(options, &first, &last); }); });
  }

  void AwaitReclaimed() const override {
    rocksdb::WaitForCompactOptions options;
    options.wait_for_purge = true;
    options.timeout = std::chrono::seconds(3);  // other writers may keep it busy for good
    db_.Read([&](DB& db) { db.WaitForCompact(options).PermitUncheckedError(); });
  }

  void EmptyCaches() const override { db_.EmptyCaches(); }

  std::optional<StoreFault> CheckFiles() override {
    EmptyCaches();
    std::optional<StoreFault> fault;
    try {
      db_.Read([&](DB& db) { CheckStatus(db.VerifyChecksum(), folder_); });
      try {
        RequireOpenable();
      } catch (const DamagedValue& damage) {
        // All that the log should have is still in memory, and after this no log is needed.
        fault = {damage.what(), /*repaired=*/true};
        Flush();
        RequireOpenable();
      }
    } catch (const DamagedValue& damage) {
      fault = {damage.what()};
    }
    return fault;
  }

  int64_t disk_bytes() const override {
    int64_t bytes = 0;
    try {
      db_.Read([&](DB& db) {
        bytes = PropertyOf(db, DB::Properties::kTotalSstFilesSize) +
                PropertyOf(db, DB::Properties::kTotalBlobFileSize);
        if (std::unique_ptr<rocksdb::WalFile> log; db.GetCurrentWalFile(&log).ok())
          bytes += static_cast<int64_t>(log->SizeFileBytes());
      });
    } catch (const Error&) {
      return 0;
    }
    return bytes;
  }

 private:
  // Only a seal can tell whether a bad record of the log was ever acknowledged.
  BadLogRecord LogRule() const {
    return seal_.counts().commits > 0 ? BadLogRecord::kEndsTheLog : BadLogRecord::kIsDamage;
  }

  // Opens the files a second time, as a restart would.
  void RequireOpenable() {
    const std::scoped_lock lock(writing_);
    db_.Read([&](DB& db) {
      const bool held = db.DisableFileDeletions().ok();
      const Finally release([&] {
        if (held) db.EnableFileDeletions().PermitUncheckedError();
      });
      RocksDbHandle(folder_, LogRule(), [this](DB& again) { RequireWhole(again); }).Read([](DB&) {
      });
    });
  }

  WriteCounts RequireWhole(DB& db) const {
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
    return found;
  }

  // A value that is still in the write buffer takes space only in the log, which is short.
  void NoteDeadLocked(DB& db, std::span<const std::string> keys) {
    const bool has_large_values = PropertyOf(db, DB::Properties::kNumBlobFiles) > 0;
    for (const std::string& key : keys) {
      if (SizeAt(db, key, rocksdb::kMemtableTier)) continue;
      const std::optional<int64_t> bytes = SizeAt(db, key, rocksdb::kReadAllTier);
      if (bytes) dead_.Add(key, *bytes);
      dead_.any_large = dead_.any_large || (bytes == 0 && has_large_values);
    }
  }

  // A compaction then rewrites no more bytes than it frees.
  std::optional<DeadValues> FlushIfWorthCompacting() {
    constexpr int64_t kFewestBytes = 1 << 20;
    const std::scoped_lock lock(writing_);
    if (!dead_.any_large) {
      if (dead_.bytes < kFewestBytes) return std::nullopt;
      int64_t all = 0;
      db_.Read([&](DB& db) { all = PropertyOf(db, DB::Properties::kLiveSstFilesSize); });
      if (dead_.bytes < all / 2) return std::nullopt;
    }
    FlushLocked();
    return std::exchange(dead_, {});
  }

  void Flush() {
    const std::scoped_lock lock(writing_);
    FlushLocked();
  }

  void FlushLocked() {
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = true;
    const auto flush = [&](DB& db) {
      const rocksdb::Status status = db.Put(unlogged, kFlushesKey, std::to_string(++flushes_));
      return status.ok() ? db.Flush({}) : status;
    };
    TendBallast(folder_);
    RetryFailedWrite([&] { db_.Write(flush); });
    seal_.Raise({.flushes = flushes_});
  }

  std::optional<std::string> KeyFrom(DB& db, std::string_view key) const {
    const auto cursor = NewCursor(db);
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
  mutable Fingerprints fingerprints_;
  std::mutex writing_;
  DeadValues dead_;
  std::atomic<uint64_t> commits_ = 0;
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
