#include "formats/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"

namespace cuboid::formats {

File::File(const DataFile& file, Mode mode) : file_(file), mode_(mode) {
  if (mode == Mode::kScratch) {
    std::string path = file.request->scratch_folder / ".cuboid-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) Fail("make");
    unlink(path.c_str());
    return;
  }
  const int flags = mode == Mode::kRead ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
  descriptor_ = open(file.path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor_ < 0) Fail("open");
}

File::~File() { close(descriptor_); }

int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) Fail("read");
  return status.st_size;
}

std::filesystem::path File::path() const { return Format("/proc/self/fd/{}", descriptor_); }

size_t File::ReadAt(int64_t offset, std::span<char> buffer) const {
  file_.request->cancellation();
  int64_t filled = 0;
  while (filled < std::ssize(buffer)) {
    const std::span<char> rest = buffer.subspan(filled);
    const ssize_t count = pread(descriptor_, rest.data(), rest.size(), offset + filled);
    if (count == 0) break;
    if (count > 0) filled += count;
    if (count < 0 && errno != EINTR) Fail("read");
  }
  return filled;
}

void File::ReadAllAt(int64_t offset, std::span<std::byte> buffer) const {
  if (ReadAt(offset, {reinterpret_cast<char*>(buffer.data()), buffer.size()}) < buffer.size()) {
    throw FileError(file_, "the file shrank while it was read");
  }
}

size_t File::Read(std::span<char> buffer) {
  const size_t count = ReadAt(read_offset_, buffer);
  read_offset_ += static_cast<int64_t>(count);
  return count;
}

void File::WriteAt(int64_t offset, std::span<const std::byte> bytes) {
  for (int64_t written = 0; written < std::ssize(bytes);) {
    const std::span<const std::byte> rest = bytes.subspan(written);
    const ssize_t count = pwrite(descriptor_, rest.data(), rest.size(), offset + written);
    if (count > 0) written += count;
    if (count < 0 && errno != EINTR) Fail("write");
  }
}

void File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count > 0) bytes.remove_prefix(count);
    if (count < 0 && errno != EINTR) Fail("write");
  }
}

void File::Finish() {
  // A network file system reports a failed write only when a descriptor is closed.
  if (close(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)) != 0) Fail("write");
}

int File::OpenDescriptor() const {
  if (lseek(descriptor_, 0, SEEK_SET) != 0) Fail("read");
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) Fail("read");
  return copy;
}

std::FILE* File::OpenStream() const {
  const int copy = OpenDescriptor();
  std::FILE* stream = fdopen(copy, "rb");
  if (stream == nullptr) {
    close(copy);
    Fail("read");
  }
  return stream;
}

void File::Fail(std::string_view action) const {
  const int cause = errno;
  const std::string reason = std::generic_category().message(cause);
  if (mode_ != Mode::kScratch) throw FileError(file_, Format("cannot {}: {}", action, reason));
  const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  throw FileError(file_,
                  Format("cannot {} a scratch file in {}: {}", action,
                         Printable(file_.request->scratch_folder.string()), reason),
                  full ? "make room on that disk; cells wait there on their way in or out" : "");
}

}  // namespace cuboid::formats
