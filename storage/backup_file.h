#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/memory_pool.h"

// A backup as a sequence of checksummed records. docs/storage.md describes the format.
// Failures throw an `Error` that gives the file's `name`.
namespace cuboid {

enum class BackupRecord : char {
  kProcedure = 'P',
  kName = 'N',
  kHistory = 'H',
  kEntry = 'E',
  kDirectory = 'D',
  kLabels = 'L',
  kMoreLabels = 'A',
  kBlock = 'B',
  kRun = 'R',
  kEnd = 'Z',
};

class BackupWriter {
 public:
  BackupWriter(const std::filesystem::path& path, std::string name);

  void Write(BackupRecord kind, std::span<const std::byte> bytes);
  void Finish();

 private:
  void Check();

  std::string name_;
  std::ofstream file_;
};

class BackupReader {
 public:
  BackupReader(const std::filesystem::path& path, std::string name);

  int format() const { return format_; }
  BackupRecord Peek();
  // Throws unless the next record is whole, and of this kind.
  Buffer Read(BackupRecord kind, MemoryPool& pool);
  // Reads a record, and blames the backup for whatever `decode` finds wrong with it.
  auto Decode(BackupRecord kind, MemoryPool& pool, const auto& decode) {
    const Buffer record = Read(kind, pool);
    try {
      return decode(record);
    } catch (const Error& error) {
      throw Damaged(error.what());
    }
  }
  // Throws unless the end comes next, and nothing after it.
  void Finish();

  int64_t position() { return file_.tellg(); }
  void Seek(int64_t position) { file_.seekg(position); }

  Error Damaged(std::string_view fault) const;

 private:
  void ReadBytes(std::span<std::byte> bytes);

  std::string name_;
  std::ifstream file_;
  int64_t size_;
  int format_ = 0;
};

}  // namespace cuboid
