#include "storage/seal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <tuple>

namespace cuboid {
namespace {

constexpr const char* kFileName = "SEAL";

// The counts, and their complements as a check. It lies in one sector, and is overwritten in place.
using Record = std::array<uint64_t, 4>;

Record RecordOf(WriteCounts counts) {
  return {counts.commits, counts.flushes, ~counts.commits, ~counts.flushes};
}

}  // namespace

Seal::Seal(const std::filesystem::path& folder) : path_(folder / kFileName) {
  Record record{};
  std::ifstream(path_, std::ios::binary).read(reinterpret_cast<char*>(&record), sizeof record);
  if (record == RecordOf({record[0], record[1]})) counts_ = {record[0], record[1]};
}

void Seal::Break(const std::filesystem::path& folder) {
  std::filesystem::remove(folder / kFileName);
}

WriteCounts Seal::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

void Seal::Raise(WriteCounts counts) {
  const std::scoped_lock lock(mutex_);
  counts_ = {std::max(counts_.commits, counts.commits), std::max(counts_.flushes, counts.flushes)};
  const Record record = RecordOf(counts_);
  const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  std::ignore = write(file, &record, sizeof record);
  close(file);
}

}  // namespace cuboid
