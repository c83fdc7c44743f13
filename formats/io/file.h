#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string_view>

#include "formats/base/data_file.h"
#include "formats/io/byte_stream.h"

namespace cuboid::formats {

// An open file, byte for byte as it is on disk. Its errors carry the name of `file`.
// Every read is a point at which the request can be cancelled.
class File final : public ByteSource, public ByteSink {
 public:
  enum class Mode : uint8_t {
    kRead,
    kWrite,    // created, or emptied
    kScratch,  // a nameless file in the scratch folder, gone when it is closed
  };

  File(const DataFile& file, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  const DataFile& data_file() const { return file_; }
  int64_t size() const;
  // Leads to it for as long as it is open, even if it has no name.
  std::filesystem::path path() const;
  // Like `Read`, but from `offset`. Neither affects where the other, or `Write`, goes on.
  size_t ReadAt(int64_t offset, std::span<char> buffer) const;
  // Like `ReadAt`, for bytes that are known to be there: it throws if they are not.
  void ReadAllAt(int64_t offset, std::span<std::byte> buffer) const;
  size_t Read(std::span<char> buffer) override;

  // Does not affect where `Write` goes on. Several threads may write different ranges at once.
  void WriteAt(int64_t offset, std::span<const std::byte> bytes);
  void Write(std::string_view bytes) override;
  void Finish() override;

  // The same file from its start, for a library that reads it and then closes it.
  int OpenDescriptor() const;
  std::FILE* OpenStream() const;

 private:
  [[noreturn]] void Fail(std::string_view action) const;

  DataFile file_;
  Mode mode_;
  int descriptor_ = -1;
  int64_t read_offset_ = 0;
};

}  // namespace cuboid::formats
