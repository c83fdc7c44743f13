#include "client/cpp/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <system_error>

#include "core/base/data_folder_guard.h"
#include "core/base/string_format.h"

namespace cuboid::client {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIsFolder = "it is a folder";

// The file that writing to `path` replaces.
fs::path ResolveTarget(const fs::path& path) {
  RequireOutsideDataFolders(path);
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (status.type() == fs::file_type::not_found && path.has_filename()) return fs::absolute(path);
  if (failure) throw std::system_error(failure);
  if (fs::is_directory(status)) throw std::runtime_error(kIsFolder);
  if (!fs::is_regular_file(status)) throw std::runtime_error("it is not a regular file");
  // A rename would pass over the file's own permissions.
  if (access(path.c_str(), W_OK) != 0) ThrowErrno();
  return fs::canonical(path);
}

fs::path TemporaryBeside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / Format(".cuboid-{:08x}{:08x}.tmp", random(), random());
}

// What replaces a private file is private from its first byte.
Descriptor Create(const fs::path& path, const fs::path& replaced) {
  struct stat old{};
  const bool replaces = stat(replaced.c_str(), &old) == 0;
  const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (replaces) fchmod(file.get(), mode);  // undoes the umask, where the file system can
  return file;
}

}  // namespace

Descriptor OpenForReading(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.get(), &status) != 0) ThrowErrno();
  if (S_ISDIR(status.st_mode)) throw std::runtime_error(kIsFolder);
  return file;
}

ReplacementFile::ReplacementFile(const fs::path& target)
    : target_(ResolveTarget(target)),
      temporary_(TemporaryBeside(target_)),
      file_(Create(temporary_, target_)) {}

ReplacementFile::~ReplacementFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void ReplacementFile::Write(std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(file_.get(), data.data(), data.size());
    if (count < 0 && errno != EINTR) ThrowErrno();
    if (count > 0) data.remove_prefix(count);
  }
}

void ReplacementFile::Commit() {
  if (fsync(file_.get()) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0)
    ThrowErrno();
  temporary_.clear();
  // The file is in place by now, so a folder that cannot be synced is no reason to report failure.
  const int folder = open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) fsync(Descriptor(folder).get());
}

}  // namespace cuboid::client
