#include "storage/block_store.h"

#include <algorithm>
#include <string>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr std::string_view kIdentityKey = "identity";
constexpr std::string_view kObjectPrefix = "o";
// These follow the newest objects, so that a flush overlaps few older files.
constexpr const char* kCommittedKey = "watermark/committed";
constexpr const char* kWrittenKey = "watermark/written";

// Big-endian, so that keys sort as their numbers do.
void Append(std::string& key, uint64_t number) {
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(number >> shift);
}

std::string PrefixOf(VersionId version) {
  std::string key(kObjectPrefix);
  Append(key, version);
  return key;
}

ObjectId IdIn(std::string_view key) {
  key.remove_prefix(kObjectPrefix.size());
  const auto next = [&] {
    uint64_t number = 0;
    for (const char byte : key.substr(0, sizeof number))
      number = number << 8 | static_cast<uint8_t>(byte);
    key.remove_prefix(std::min(key.size(), sizeof number));
    return static_cast<int64_t>(number);
  };
  return {static_cast<VersionId>(next()), next(), next(), next()};
}

std::optional<WorkerIdentity> IdentityOf(const KeyValueStore& store) {
  std::optional<WorkerIdentity> identity;
  store.Get(kIdentityKey, [&](auto bytes) { identity = DecodeWorkerIdentity(bytes); });
  return identity;
}

std::optional<SequenceNumber> SequenceNumberIn(const KeyValueStore& store, std::string_view key) {
  std::optional<SequenceNumber> sequence;
  store.Get(key, [&](auto bytes) {
    sequence =
        ParseNumber<SequenceNumber>({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  });
  return sequence;
}

std::string KeyOf(const ObjectId& id) {
  std::string key = PrefixOf(id.version);
  for (const int64_t index : {id.row, id.col, id.part}) Append(key, index);
  return key;
}

}  // namespace

BlockStore::BlockStore(const std::filesystem::path& folder, const StoreOpener& open)
    : folder_(folder, "worker", {"blocks"}),
      store_(open(folder_.Subfolder("blocks"))),
      identity_(IdentityOf(*store_)),
      written_(SequenceNumberIn(*store_, kWrittenKey).value_or(0)) {
  if (const std::optional<SequenceNumber> committed = SequenceNumberIn(*store_, kCommittedKey)) {
    committed_ = *committed;
  } else if (const std::vector<VersionId> versions = Versions(); !versions.empty()) {
    // Release 0.1 confirmed no commits, so any of its objects may belong to one.
    committed_ = versions.back();
  }
}

std::optional<WorkerIdentity> BlockStore::identity() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

std::optional<WorkerIdentity> BlockStore::IdentityIn(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder / "blocks")) return std::nullopt;
  return IdentityOf(*PeekAtRocksDb(folder / "blocks"));
}

void BlockStore::SetIdentity(const WorkerIdentity& identity) {
  store_->Commit({{std::string(kIdentityKey), Encode(identity)}, {kCommittedKey, "0"}});
  const std::scoped_lock lock(mutex_);
  identity_ = identity;
}

Watermark BlockStore::watermark() const { return {written_, committed_}; }

void BlockStore::Confirm(SequenceNumber commit) {
  const std::scoped_lock lock(confirming_);
  if (commit <= committed_) return;
  store_->Commit({{kCommittedKey, std::to_string(commit)}});
  committed_ = commit;
}

void BlockStore::RequireRoom(int64_t bytes) const {
  constexpr int64_t kMostKeptFree = 256'000'000;
  constexpr int64_t kMostBuffered = 32 << 20;  // by RocksDB, and so not yet missing from the disk
  int64_t available = 0;
  int64_t kept_free = 0;
  const auto fits = [&] {
    const std::filesystem::space_info disk = std::filesystem::space(folder());
    available =
        static_cast<int64_t>(disk.available) - std::min(unsynced_bytes_.load(), kMostBuffered);
    kept_free = std::min(kMostKeptFree, static_cast<int64_t>(disk.capacity / 20));
    return bytes <= available - kept_free;
  };
  if (bytes == 0 || fits()) return;
  store_->AwaitReclaimed();  // a DROP may have come just before
  if (fits()) return;
  throw Error(
      ErrorCode::kStorage,
      Format("the disk is full: {} is to be stored, and {} has {} free, of which {} must stay so",
             FormatBytes(bytes), folder().string(), FormatBytes(std::max<int64_t>(available, 0)),
             FormatBytes(kept_free)),
      "DROP a matrix, free some space, or add workers");
}

void BlockStore::Write(const ObjectId& id, std::span<const std::byte> bytes) {
  const std::scoped_lock lock(writing_);
  if (bytes.size() >= KeyValueStore::kLargeValueBytes) {
    // Two versions in one file would keep each other's space from being given back.
    if (last_written_ && last_written_ != id.version) store_->Flush();
    last_written_ = id.version;
  }
  store_->PutUnlogged(KeyOf(id), bytes);
  unsynced_bytes_ += std::ssize(bytes);
}

void BlockStore::Sync(SequenceNumber sequence, const std::function<void()>& write) {
  const auto attempt = [&] {
    const int64_t failures = store_->failures();
    write();
    {
      const std::scoped_lock lock(writing_);
      written_ = std::max(written_.load(), sequence);
      store_->PutUnlogged(kWrittenKey, BytesOf(std::to_string(written_)));
    }
    unsynced_bytes_ = 0;
    store_->Flush();
    if (store_->failures() != failures) {
      throw FailedWrite(ErrorCode::kStorage,
                        Format("{}: other writes keep failing", folder().string()));
    }
  };
  RetryFailedWrite(attempt);
}

bool BlockStore::Contains(const ObjectId& id) const {
  const std::string key = KeyOf(id);
  return store_->KeyFrom(key) == key;
}

std::optional<Buffer> BlockStore::Read(const ObjectId& id, MemoryPool& pool) const {
  std::optional<Buffer> object;
  store_->Get(KeyOf(id), [&](auto bytes) { object = pool.Copy(bytes); });
  return object;
}

std::vector<VersionId> BlockStore::Versions() const {
  std::vector<VersionId> versions;
  auto key = store_->KeyFrom(kObjectPrefix);
  while (key && key->starts_with(kObjectPrefix)) {
    versions.push_back(IdIn(*key).version);
    key = store_->KeyFrom(PrefixOf(versions.back() + 1));
  }
  return versions;
}

std::vector<ObjectId> BlockStore::Objects() const {
  std::vector<ObjectId> objects;
  for (auto key = store_->KeyFrom(kObjectPrefix); key && key->starts_with(kObjectPrefix);
       key = store_->KeyFrom(*key + '\0')) {
    objects.push_back(IdIn(*key));
  }
  return objects;
}

void BlockStore::Erase(const ObjectId& id) { store_->DeleteUnlogged(KeyOf(id)); }

void BlockStore::Reclaim(VersionId first, VersionId last) {
  unsynced_bytes_ = 0;
  store_->Reclaim(PrefixOf(first), PrefixOf(last + 1));
}

void BlockStore::Erase(VersionId version) {
  const std::string prefix = PrefixOf(version);
  auto key = store_->KeyFrom(prefix);
  while (key && key->starts_with(prefix)) {
    store_->DeleteUnlogged(*key);
    key = store_->KeyFrom(*key);
  }
}

}  // namespace cuboid
