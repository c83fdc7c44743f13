#include "storage/block_store.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <string>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr std::string_view kIdentityKey = "identity";
constexpr std::string_view kObjectPrefix = "o";
// After an object's key, it makes the key of its `BlobHandle`. Only one of the two exists.
constexpr char kHandleSuffix = '@';
constexpr size_t kObjectKeyBytes = kObjectPrefix.size() + 4 * sizeof(uint64_t);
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

std::string TextOf(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

BlobHandle HandleIn(std::span<const std::byte> bytes, const std::filesystem::path& folder) {
  static_assert(std::endian::native == std::endian::little && sizeof(BlobHandle) == 32);
  constexpr Range kPlausible{0, int64_t{1} << 60};
  BlobHandle handle{.offset = -1};
  if (bytes.size() == sizeof handle) std::memcpy(&handle, bytes.data(), sizeof handle);
  if (kPlausible.Contains(handle.offset) && kPlausible.Contains(handle.bytes)) return handle;
  throw DamagedValue(folder, "the place of an object makes no sense");
}

}  // namespace

void BlockStore::Batch::Add(const ObjectId& id, std::span<const std::byte> bytes) {
  if (id.version != version_) EndVersion();
  version_ = id.version;
  if (!file_ && held_bytes_ + std::ssize(bytes) <= kSmallVersionBytes) {
    held_.emplace_back(id, TextOf(bytes));
    held_bytes_ += std::ssize(bytes);
    return;
  }
  if (!file_) file_ = std::make_unique<BlobFiles::Draft>(store_.blobs_, version_);
  for (const auto& [earlier, text] : std::exchange(held_, {})) AppendToFile(earlier, BytesOf(text));
  held_bytes_ = 0;
  AppendToFile(id, bytes);
}

// Neither key is looked up first: a copy that is replaced may be unreadable.
void BlockStore::Batch::AppendToFile(const ObjectId& id, std::span<const std::byte> bytes) {
  const BlobHandle handle = file_->Append(bytes);
  changes_[KeyOf(id)] = std::nullopt;
  changes_[KeyOf(id) + kHandleSuffix] = TextOf(std::as_bytes(std::span(&handle, 1)));
}

void BlockStore::Batch::EndVersion() {
  constexpr int64_t kMostLoggedBytes = 1 << 20;
  if (file_) {
    file_->Finish();
    finished_files_.push_back(std::move(file_));
  }
  for (auto& [id, text] : std::exchange(held_, {})) {
    changes_[KeyOf(id)] = std::move(text);
    changes_[KeyOf(id) + kHandleSuffix] = std::nullopt;
  }
  logged_bytes_ += std::exchange(held_bytes_, 0);
  if (logged_bytes_ < kMostLoggedBytes) return;
  logged_bytes_ = 0;
  store_.Write(std::exchange(changes_, {}), std::exchange(finished_files_, {}), /*sequence=*/0);
}

void BlockStore::Batch::Commit(SequenceNumber sequence) {
  EndVersion();
  store_.Write(std::exchange(changes_, {}), std::exchange(finished_files_, {}), sequence);
}

BlockStore::BlockStore(const std::filesystem::path& folder, const StoreOpener& open)
    : folder_(folder, "worker", {"blocks"}),
      store_(open(folder_.Subfolder("blocks"))),
      blobs_(folder_.Subfolder("blocks/blobs")),
      identity_(IdentityOf(*store_)),
      written_(SequenceNumberIn(*store_, kWrittenKey).value_or(0)) {
  for (const VersionId version : blobs_.Versions()) unswept_.insert(version);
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

void BlockStore::RequireRoom(int64_t bytes) {
  constexpr int64_t kMostKeptFree = 256'000'000;
  int64_t available = 0;
  int64_t kept_free = 0;
  const auto fits = [&] {
    const std::filesystem::space_info disk = std::filesystem::space(folder());
    available = static_cast<int64_t>(disk.available);
    kept_free = std::min(kMostKeptFree, static_cast<int64_t>(disk.capacity / 20));
    return bytes <= available - kept_free;
  };
  if (bytes == 0 || fits()) return;
  // A DROP may have come just before.
  blobs_.AwaitPurged();
  store_->AwaitReclaimed();
  if (fits()) return;
  throw Error(
      ErrorCode::kStorage,
      Format("the disk is full: {} is to be stored, and {} has {} free, of which {} must stay so",
             FormatBytes(bytes), folder().string(), FormatBytes(available), FormatBytes(kept_free)),
      "DROP a matrix, free some space, or add workers");
}

void BlockStore::Write(KeyValueStore::Changes changes,
                       std::span<const std::unique_ptr<BlobFiles::Draft>> files,
                       SequenceNumber sequence) {
  const std::scoped_lock lock(writing_);
  blobs_.Adopt(files);
  // The commit may replace objects, or fail.
  for (const auto& [key, value] : changes) {
    if (const VersionId version = IdIn(key).version; value && blobs_.Contains(version))
      unswept_.insert(version);
  }
  const SequenceNumber written = std::max(written_.load(), sequence);
  changes[kWrittenKey] = std::to_string(written);
  store_->Commit(changes);
  written_ = written;
}

bool BlockStore::Contains(const ObjectId& id) const {
  bool found = false;
  store_->Scan(KeyOf(id), [&](std::string_view, KeyValueStore::Bytes) { found = true; });
  return found;
}

bool BlockStore::Find(const ObjectId& id, const std::function<void(KeyValueStore::Bytes)>& in_store,
                      const std::function<void(const BlobHandle&)>& in_file) const {
  const std::string key = KeyOf(id);
  const auto find = [&] {
    std::optional<BlobHandle> handle;
    store_->Get(key + kHandleSuffix, [&](auto bytes) { handle = HandleIn(bytes, folder()); });
    if (handle) in_file(*handle);
    return handle || store_->Get(key, in_store);
  };
  try {
    if (find()) return true;
  } catch (const DamagedValue&) {  // NOLINT(bugprone-empty-catch): the next look tells
  }
  // It may have been erased or replaced in between.
  const std::scoped_lock lock(writing_);
  return find();
}

std::optional<Buffer> BlockStore::Read(const ObjectId& id, MemoryPool& pool) const {
  std::optional<Buffer> object;
  Find(
      id, [&](KeyValueStore::Bytes bytes) { object = pool.Copy(bytes); },
      [&](const BlobHandle& handle) { object = blobs_.Read(id.version, handle, pool); });
  return object;
}

std::optional<int64_t> BlockStore::Check(const ObjectId& id) const {
  std::optional<int64_t> size;
  Find(
      id, [&](KeyValueStore::Bytes bytes) { size = std::ssize(bytes); },
      [&](const BlobHandle& handle) {
        blobs_.Verify(id.version, handle);
        size = handle.bytes;
      });
  return size;
}

std::vector<VersionId> BlockStore::Versions() const {
  std::vector<VersionId> with_keys;
  auto key = store_->KeyFrom(kObjectPrefix);
  while (key && key->starts_with(kObjectPrefix)) {
    with_keys.push_back(IdIn(*key).version);
    key = store_->KeyFrom(PrefixOf(with_keys.back() + 1));
  }
  std::vector<VersionId> versions;
  std::ranges::set_union(with_keys, blobs_.Versions(), std::back_inserter(versions));
  return versions;
}

std::vector<ObjectId> BlockStore::Objects() const {
  std::vector<ObjectId> objects;
  store_->Scan(kObjectPrefix,
               [&](std::string_view key, KeyValueStore::Bytes) { objects.push_back(IdIn(key)); });
  return objects;
}

void BlockStore::Erase(VersionId version) { EraseKeys(version, PrefixOf(version)); }
void BlockStore::Erase(const ObjectId& id) { EraseKeys(id.version, KeyOf(id)); }

void BlockStore::EraseKeys(VersionId version, std::string_view prefix) {
  std::vector<std::string> keys;
  const std::scoped_lock lock(writing_);
  store_->Scan(prefix, [&](std::string_view key, KeyValueStore::Bytes) { keys.emplace_back(key); });
  if (blobs_.Contains(version)) unswept_.insert(version);
  store_->Delete(keys);
}

void BlockStore::Reclaim() {
  SweepFiles();
  blobs_.Purge();
  store_->Reclaim();
}

void BlockStore::SweepFiles() {
  const std::scoped_lock lock(writing_);
  if (unswept_.empty()) return;
  store_->Commit({});  // or a power cut could bring back a key without its bytes
  for (; !unswept_.empty(); unswept_.erase(unswept_.begin())) {
    const VersionId version = *unswept_.begin();
    std::vector<BlobHandle> handles;
    store_->Scan(PrefixOf(version), [&](std::string_view key, KeyValueStore::Bytes value) {
      if (key.size() > kObjectKeyBytes) handles.push_back(HandleIn(value, folder()));
    });
    blobs_.KeepOnly(version, std::move(handles));
  }
}

}  // namespace cuboid
