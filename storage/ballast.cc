#include "storage/ballast.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <system_error>

namespace cuboid {
namespace {

constexpr const char* kName = "BALLAST";
constexpr off_t kBytes = 1 << 20;

}  // namespace

void TendBallast(const std::filesystem::path& folder) {
  std::error_code ignored;
  const uintmax_t available = std::filesystem::space(folder, ignored).available;
  if (available < kBytes / 2) DropBallast(folder);
  if (available < 8 * kBytes) return;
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
