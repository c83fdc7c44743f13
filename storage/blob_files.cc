#include "storage/blob_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <optional>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/geometry.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "storage/key_value_store.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBlobExtension = ".blob";
constexpr std::string_view kDroppedExtension = ".dropped";
// What direct reads are aligned to.
constexpr int64_t kSectorBytes = 4096;

Error BlobError(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return {ErrorCode::kStorage, Format("cannot {} {}: {}", action, path.string(), cause)};
}

// The process may only have run out of something. Any other cause lies in the file.
[[noreturn]] void FailToRead(const fs::path& path) {
  const int cause = errno;
  if (cause == EMFILE || cause == ENFILE || cause == ENOMEM) throw BlobError("read", path);
  throw DamagedValue(path, std::generic_category().message(cause));
}

// Fills at least `needed` bytes of `room`.
void ReadAt(int descriptor, int64_t offset, std::span<std::byte> room, int64_t needed,
            const fs::path& path) {
  for (int64_t done = 0; done < needed;) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(descriptor, room.data() + done, room.size() - done, offset + done));
    if (got < 0) FailToRead(path);
    if (got == 0) throw DamagedValue(path, "it has lost its end");
    done += got;
  }
}

void RequireChecksum(uint64_t checksum, const BlobHandle& handle, const fs::path& path) {
  if (checksum == handle.checksum) return;
  throw DamagedValue(path, Format("the object at byte {} fails its checksum", handle.offset));
}

// VERSION-NUMBER.blob
std::optional<std::pair<VersionId, uint64_t>> ParseBlobName(const fs::path& path) {
  const std::string stem = path.stem().string();
  const size_t dash = stem.find('-');
  if (path.extension() != kBlobExtension || dash == std::string::npos) return std::nullopt;
  const auto version = ParseNumber<VersionId>(stem.substr(0, dash));
  const auto number = ParseNumber<uint64_t>(stem.substr(dash + 1));
  return version && number ? std::optional(std::pair(*version, *number)) : std::nullopt;
}

// Frees what lies around the objects, which are in order. Not every file system can.
void PunchHolesAround(std::span<const BlobHandle> kept, const fs::path& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  int64_t from = 0;
  const auto punch_up_to = [&](int64_t end) {
    if (end - from >= kSectorBytes)
      fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from, end - from);
  };
  for (const BlobHandle& handle : kept) {
    punch_up_to(handle.offset);
    from = std::max(from, handle.offset + handle.bytes);
  }
  punch_up_to(lseek(descriptor, 0, SEEK_END));
  close(descriptor);
}

}  // namespace

BlobFiles::Draft::Draft(BlobFiles& files, VersionId version)
    : version_(version),
      number_(files.next_number_++),
      path_(files.PathOf({version_, number_})),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {
  if (descriptor_ < 0) throw BlobError("create", path_);
}

BlobFiles::Draft::~Draft() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!path_.empty()) unlink(path_.c_str());
}

BlobHandle BlobFiles::Draft::Append(std::span<const std::byte> object) {
  constexpr int64_t kBytesPerSubmission = 2 << 20;
  const BlobHandle handle{number_, bytes_, std::ssize(object),
                          XXH3_64bits(object.data(), object.size())};
  while (!object.empty()) {
    const size_t piece = std::min<size_t>(object.size(), kBytesPerSubmission);
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, object.data(), piece));
    if (written <= 0) throw BlobError("write", path_);
    object = object.subspan(written);
    bytes_ += written;
    // The disk works while the rest is copied. A page that is still to be filled is held back.
    const int64_t ready = (bytes_ - submitted_bytes_) / kBytesPerSubmission * kBytesPerSubmission;
    if (ready > 0) sync_file_range(descriptor_, submitted_bytes_, ready, SYNC_FILE_RANGE_WRITE);
    submitted_bytes_ += ready;
  }
  return handle;
}

void BlobFiles::Draft::Finish() {
  if (fdatasync(descriptor_) != 0) throw BlobError("sync", path_);
  close(std::exchange(descriptor_, -1));
}

BlobFiles::BlobFiles(fs::path folder) : folder_(std::move(folder)) {
  const std::scoped_lock lock(mutex_);
  for (const fs::path& path : fs::directory_iterator(folder_)) {
    if (path.extension() == kDroppedExtension) dropped_.push_back(path);
    if (const std::optional<FileId> file = ParseBlobName(path)) {
      NoteSizeLocked(*file);
      next_number_ = std::max(next_number_.load(), file->second + 1);
    }
  }
}

fs::path BlobFiles::PathOf(FileId file) const {
  return folder_ / Format("{}-{}{}", file.first, file.second, kBlobExtension);
}

void BlobFiles::NoteSizeLocked(FileId file) {
  struct stat status{};
  std::ignore = stat(PathOf(file).c_str(), &status);
  const int64_t bytes = std::min<int64_t>(status.st_size, status.st_blocks * S_BLKSIZE);
  disk_bytes_ += bytes - std::exchange(sizes_[file], bytes);
}

void BlobFiles::Adopt(std::span<const std::unique_ptr<Draft>> drafts) {
  if (drafts.empty()) return;
  const int folder = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) throw BlobError("open", folder_);
  const Finally closing([&] { close(folder); });
  if (fsync(folder) != 0) throw BlobError("sync", folder_);
  const std::scoped_lock lock(mutex_);
  for (const std::unique_ptr<Draft>& draft : drafts) {
    draft->path_.clear();
    NoteSizeLocked({draft->version_, draft->number_});
  }
}

Buffer BlobFiles::Read(VersionId version, const BlobHandle& handle, MemoryPool& pool) const {
  Buffer object = pool.Allocate(handle.bytes);
  const fs::path path = PathOf({version, handle.file});
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) FailToRead(path);
  const Finally closing([&] { close(descriptor); });
  ReadAt(descriptor, handle.offset, {object.data(), object.size()}, handle.bytes, path);
  RequireChecksum(XXH3_64bits(object.data(), object.size()), handle, path);
  return object;
}

void BlobFiles::Verify(VersionId version, const BlobHandle& handle) const {
  constexpr int64_t kMostPieceBytes = 2 << 20;
  const fs::path path = PathOf({version, handle.file});
  int descriptor = open(path.c_str(), O_RDONLY | O_DIRECT | O_CLOEXEC);
  if (descriptor < 0 && errno == EINVAL) descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) FailToRead(path);
  const Finally closing([&] { close(descriptor); });

  const Range object{handle.offset, handle.offset + handle.bytes};
  const Range sectors{object.begin / kSectorBytes * kSectorBytes,
                      CeilDiv(object.end, kSectorBytes) * kSectorBytes};
  const int64_t piece_bytes = std::min(kMostPieceBytes, sectors.size());
  constexpr std::align_val_t kAligned{kSectorBytes};
  auto* const piece = static_cast<std::byte*>(::operator new(piece_bytes, kAligned));
  const Finally freeing([&] { ::operator delete(piece, kAligned); });
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash(XXH3_createState(),
                                                                      XXH3_freeState);
  if (!hash) throw std::bad_alloc();
  XXH3_64bits_reset(hash.get());
  for (int64_t at = sectors.begin; at < sectors.end; at += piece_bytes) {
    const Range read = sectors.Intersect({at, at + piece_bytes});
    const Range wanted = read.Intersect(object);
    ReadAt(descriptor, at, {piece, piece + read.size()}, wanted.end - at, path);
    XXH3_64bits_update(hash.get(), piece + (wanted.begin - at), wanted.size());
  }
  RequireChecksum(XXH3_64bits_digest(hash.get()), handle, path);
}

std::vector<VersionId> BlobFiles::Versions() const {
  std::vector<VersionId> versions;
  const std::scoped_lock lock(mutex_);
  for (const auto& [file, bytes] : sizes_) {
    if (versions.empty() || versions.back() != file.first) versions.push_back(file.first);
  }
  return versions;
}

bool BlobFiles::Contains(VersionId version) const {
  const std::scoped_lock lock(mutex_);
  return sizes_.lower_bound({version, 0}) != sizes_.lower_bound({version + 1, 0});
}

void BlobFiles::KeepOnly(VersionId version, std::vector<BlobHandle> handles) {
  std::ranges::sort(handles, {},
                    [](const BlobHandle& at) { return std::pair(at.file, at.offset); });
  const std::scoped_lock lock(mutex_);
  const std::map files(sizes_.lower_bound({version, 0}), sizes_.lower_bound({version + 1, 0}));
  for (const auto& [file, bytes] : files) {
    const auto kept = std::ranges::equal_range(handles, file.second, {}, &BlobHandle::file);
    int64_t unused = bytes;
    for (const BlobHandle& handle : kept) unused -= handle.bytes;
    if (kept.empty()) {
      DropLocked(file);
    } else if (unused >= kSectorBytes) {
      PunchHolesAround(kept, PathOf(file));
      NoteSizeLocked(file);
    }
  }
}

void BlobFiles::DropLocked(FileId file) {
  const fs::path path = PathOf(file);
  const fs::path renamed = fs::path(path).replace_extension(kDroppedExtension);
  std::error_code failure;  // on a full disk, say
  fs::rename(path, renamed, failure);
  dropped_.push_back(failure ? path : renamed);
  disk_bytes_ -= sizes_.extract(file).mapped();
}

void BlobFiles::Purge() {
  std::unique_lock lock(mutex_);
  std::vector<fs::path> dropped = std::exchange(dropped_, {});
  lock.unlock();
  if (dropped.empty()) return;
  const std::scoped_lock alone(purging_mutex_);
  if (purging_.pending()) purging_.Take();
  purging_.Start([dropped = std::move(dropped)] {
    for (const fs::path& path : dropped) unlink(path.c_str());
  });
}

void BlobFiles::AwaitPurged() {
  const std::scoped_lock alone(purging_mutex_);
  if (purging_.pending()) purging_.Take();
}

}  // namespace cuboid
