#include "storage/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <string>
#include <system_error>
#include <thread>

#include "core/base/data_folder_guard.h"
#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Error SystemError(std::string_view action, const fs::path& path, std::error_code cause) {
  return {ErrorCode::kStorage, Format("cannot {} {}: {}", action, path.string(), cause.message())};
}

std::string HintAbout(std::string_view found_role, std::string_view role) {
  if (found_role == "coordinator")
    return "its catalog is in etcd: run `cuboid server --etcd` on it";
  if (found_role == "database" && role == "coordinator")
    return "--etcd needs a new folder; BACKUP and RESTORE move a database into etcd";
  return "";
}

std::error_code LastCause() { return {errno, std::generic_category()}; }

}  // namespace

void RequireReadableFormat(std::string_view what, int version) {
  if (version <= kFormatVersion) return;
  throw Error(ErrorCode::kStorage,
              Format("{} has format {}, and this release reads up to format {}", what, version,
                     kFormatVersion),
              "open it with a newer release of Cuboid");
}

DataFolder::Descriptor::Descriptor(const fs::path& path)
    : path_(path), number_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (number_ < 0) throw SystemError("open", path_, LastCause());
}

DataFolder::Descriptor::~Descriptor() { close(number_); }

void DataFolder::Descriptor::Sync() const {
  if (fsync(number_) != 0) throw SystemError("sync", path_, LastCause());
}

bool DataFolder::Descriptor::TryLock() const {
  if (flock(number_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw SystemError("lock", path_, LastCause());
  return false;
}

DataFolder::DataFolder(fs::path path, std::string_view role,
                       std::initializer_list<std::string_view> entries)
    : path_(CreateDurably(std::move(path))), role_(role), folder_(path_) {
  Lock();
  if (!fs::exists(path_ / kDataFolderMarker)) {
    for (const std::string_view entry : entries) {
      if (!fs::exists(path_ / entry)) continue;
      throw Error(ErrorCode::kStorage,
                  Format("{} is not a Cuboid {}, and already has something named {}",
                         path_.string(), role, entry),
                  Format("choose a new or empty folder; if it is one, it has lost its {} file, "
                         "which says `{} {}`",
                         kDataFolderMarker, role, kFormatVersion));
    }
    WriteMarker();
  }
  format_ = CheckMarker();
}

void DataFolder::Upgrade() {
  const std::scoped_lock lock(upgrading_);
  if (format_ == kFormatVersion) return;
  WriteMarker();
  format_ = kFormatVersion;
}

fs::path DataFolder::Subfolder(std::string_view name) const {
  return CreateDurably(path_ / name, /*secret=*/true);
}

fs::path DataFolder::CreateDurably(fs::path path, bool secret) {
  std::error_code cause;
  if (fs::is_directory(path, cause)) return path;
  const fs::path parent = CreateDurably(fs::absolute(path).parent_path());
  fs::create_directory(path, cause);
  if (secret && !cause) fs::permissions(path, fs::perms::owner_all, cause);
  if (cause) throw SystemError("create the folder", path, cause);
  Descriptor(parent).Sync();
  return path;
}

// A process that was just killed keeps its lock until the kernel has torn it down.
void DataFolder::Lock() const {
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (!folder_.TryLock()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(
          ErrorCode::kStorage, Format("{} is in use by another Cuboid process", path_.string()),
          role_ == "database" ? "to share a database, run `cuboid server` on it and use --connect"
                              : Format("each {} needs a folder of its own", role_));
    }
    std::this_thread::sleep_for(10ms);
  }
}

void DataFolder::WriteMarker() const {
  const fs::path draft = path_ / Format("{}.new", kDataFolderMarker);
  std::ofstream file(draft);
  file << role_ << ' ' << kFormatVersion << '\n' << std::flush;
  if (!file) throw SystemError("write", draft, LastCause());
  Descriptor(draft).Sync();
  fs::rename(draft, path_ / kDataFolderMarker);
  folder_.Sync();
}

int DataFolder::CheckMarker() const {
  std::string found_role;
  int version = 0;
  if (!(std::ifstream(path_ / kDataFolderMarker) >> found_role >> version) || version < 1) {
    throw Error(ErrorCode::kStorage, Format("{} is damaged", (path_ / kDataFolderMarker).string()));
  }
  RequireReadableFormat(path_.string(), version);
  if (found_role != role_) {
    throw Error(ErrorCode::kStorage,
                Format("{} is the folder of a {}, not of a {}", path_.string(), found_role, role_),
                HintAbout(found_role, role_));
  }
  return version;
}

}  // namespace cuboid
