#include "storage/backup_file.h"

#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "storage/data_folder.h"

namespace cuboid {
namespace {

constexpr std::string_view kMagic = "Cuboid backup ";

// The kind, and the size.
using Header = std::array<std::byte, 1 + sizeof(uint64_t)>;

uint32_t Checksum(const Header& header, std::span<const std::byte> bytes) {
  const auto add = [](uLong sum, std::span<const std::byte> more) {
    return more.empty() ? sum
                        : crc32_z(sum, reinterpret_cast<const Bytef*>(more.data()), more.size());
  };
  return static_cast<uint32_t>(add(add(0, header), bytes));
}

}  // namespace

BackupWriter::BackupWriter(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)), file_(path, std::ios::binary) {
  file_ << kMagic << kFormatVersion << '\n';
  Check();
}

void BackupWriter::Write(BackupRecord kind, std::span<const std::byte> bytes) {
  Header header{static_cast<std::byte>(kind)};
  const uint64_t size = bytes.size();
  std::memcpy(&header[1], &size, sizeof size);
  const uint32_t checksum = Checksum(header, bytes);
  for (const auto part : {std::span<const std::byte>(header), bytes,
                          std::as_bytes(std::span<const uint32_t>(&checksum, 1))})
    file_.write(reinterpret_cast<const char*>(part.data()), std::ssize(part));
  Check();
}

void BackupWriter::Finish() {
  Write(BackupRecord::kEnd, {});
  file_.close();
  Check();
}

void BackupWriter::Check() {
  if (file_) return;
  throw Error(ErrorCode::kFile, Format("the server cannot write {}: {}", name_,
                                       std::generic_category().message(errno)));
}

BackupReader::BackupReader(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)),
      file_(path, std::ios::binary),
      size_(static_cast<int64_t>(std::filesystem::file_size(path))) {
  std::array<char, 32> buffer{};
  file_.getline(buffer.data(), buffer.size());
  const std::string_view line = buffer.data();
  const auto version =
      line.starts_with(kMagic) ? ParseNumber<int>(line.substr(kMagic.size())) : std::nullopt;
  if (!version || *version < 1) {
    throw Error(ErrorCode::kFile, name_ + " is not a Cuboid backup",
                "BACKUP TO writes one; CREATE MATRIX ... FROM reads other files");
  }
  if (*version > kFormatVersion) {
    throw Error(ErrorCode::kFile,
                Format("{} has format {}, and this release reads up to format {}", name_, *version,
                       kFormatVersion),
                "restore it with a newer release of Cuboid");
  }
  format_ = *version;
}

Error BackupReader::Damaged(std::string_view fault) const {
  return {ErrorCode::kFile, Format("the backup {} is damaged: {}", name_, fault)};
}

BackupRecord BackupReader::Peek() { return static_cast<BackupRecord>(file_.peek()); }

void BackupReader::ReadBytes(std::span<std::byte> bytes) {
  if (!file_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw Damaged("it is cut short");
}

Buffer BackupReader::Read(BackupRecord kind, MemoryPool& pool) {
  const int64_t start = position();
  Header header{};
  ReadBytes(header);
  uint64_t size = 0;
  std::memcpy(&size, &header[1], sizeof size);
  if (std::cmp_greater(size, size_ - start)) throw Damaged("it is cut short");
  const Buffer bytes = pool.Allocate(size);
  uint32_t checksum = 0;
  ReadBytes({bytes.data(), bytes.size()});
  ReadBytes(std::as_writable_bytes(std::span(&checksum, 1)));
  if (checksum != Checksum(header, bytes.bytes()))
    throw Damaged(Format("the record at byte {} fails its checksum", start));
  if (static_cast<BackupRecord>(header[0]) != kind)
    throw Damaged(Format("the record at byte {} is out of place", start));
  return bytes;
}

void BackupReader::Finish() {
  MemoryPool pool;
  if (Read(BackupRecord::kEnd, pool).size() > 0 || position() != size_)
    throw Damaged("something follows its end");
}

}  // namespace cuboid
