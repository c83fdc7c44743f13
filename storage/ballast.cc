#include "storage/ballast.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <system_error>

namespace cuboid {
namespace {

constexpr const char* kName = "BALLAST";
// Opening a store writes its log out as a table, so this is more than a write buffer.
constexpr off_t kBytes = 3 << 20;
constexpr uintmax_t kFullBelowBytes = 512 << 10;
constexpr uintmax_t kRoomyFromBytes = 10 << 20;

}  // namespace

void TendBallast(const std::filesystem::path& folder) {
  std::error_code ignored;
  const uintmax_t available = std::filesystem::space(folder, ignored).available;
  if (available < kFullBelowBytes) DropBallast(folder);
  if (available < kRoomyFromBytes) return;
  const int file = open((folder / kName).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return;
  if (posix_fallocate(file, 0, kBytes) != 0) DropBallast(folder);
  close(file);
}

void DropBallast(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::remove(folder / kName, ignored);
}

}  // namespace cuboid
