#include "storage/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr uint64_t kPageBytes = 4096;
// Spilling must leave room for commits, and for everyone else on the disk.
constexpr int64_t kMostBytesKeptFree = 2'000'000'000;

// Holes take no disk space, so places can be generous: powers of two, which are easy to reuse.
int64_t PlaceFor(int64_t bytes) {
  return static_cast<int64_t>(std::bit_ceil(std::max<uint64_t>(bytes, kPageBytes)));
}

Error Failure(std::string_view action, const std::filesystem::path& folder) {
  return {ErrorCode::kStorage, Format("cannot {} spilled data in {}: {}", action, folder.string(),
                                      std::generic_category().message(errno))};
}

// Repeats `pread` or `pwrite` until all of the extent has moved.
template <typename Transfer, typename Byte>
bool MoveAll(Transfer transfer, int descriptor, Byte* data, const SpillFile::Extent& extent) {
  for (int64_t done = 0; done < extent.bytes;) {
    const ssize_t moved =
        transfer(descriptor, data + done, extent.bytes - done, extent.offset + done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

}  // namespace

SpillFile::SpillFile(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::string name = folder_ / "spill-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw Failure("keep", folder_);
  unlink(name.c_str());
}

SpillFile::~SpillFile() { close(descriptor_); }

SpillFile::ExtentPtr SpillFile::Write(std::span<const std::span<const std::byte>> pieces) {
  int64_t bytes = 0;
  for (const std::span piece : pieces) bytes += std::ssize(piece);
  if (bytes > available_bytes()) {
    throw Error(ErrorCode::kLimit,
                Format("out of memory and disk: {} is spilled, and {} has no more room",
                       FormatBytes(used_bytes()), folder_.string()),
                "raise --memory, free some disk space, or add workers");
  }
  ExtentPtr extent = Claim(bytes);
  for (int64_t offset = extent->offset; const std::span piece : pieces) {
    if (!MoveAll(pwrite, descriptor_, piece.data(), {offset, std::ssize(piece)}))
      throw Failure("write", folder_);
    offset += std::ssize(piece);
  }
  return extent;
}

Buffer SpillFile::Read(const Extent& extent, MemoryPool& pool) const {
  Buffer buffer = pool.Allocate(extent.bytes);
  if (!MoveAll(pread, descriptor_, buffer.data(), extent)) throw Failure("read", folder_);
  return buffer;
}

int64_t SpillFile::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

int64_t SpillFile::available_bytes() const {
  const std::filesystem::space_info disk = std::filesystem::space(folder_);
  const int64_t kept_free = std::min(kMostBytesKeptFree, static_cast<int64_t>(disk.capacity / 20));
  return std::max<int64_t>(0, static_cast<int64_t>(disk.available) - kept_free);
}

SpillFile::ExtentPtr SpillFile::Claim(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto hole = holes_.extract(PlaceFor(bytes));
  const int64_t offset = hole ? hole.mapped() : std::exchange(end_, end_ + PlaceFor(bytes));
  used_bytes_ += bytes;
  return {new Extent{offset, bytes},
          [this](const Extent* extent) { Release(*std::unique_ptr<const Extent>(extent)); }};
}

void SpillFile::Release(const Extent& extent) {
  // Where a file system cannot punch holes, the space is still reused.
  const int64_t length = PlaceFor(extent.bytes);
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset, length);
  const std::scoped_lock lock(mutex_);
  holes_.emplace(length, extent.offset);
  used_bytes_ -= extent.bytes;
}

}  // namespace cuboid
