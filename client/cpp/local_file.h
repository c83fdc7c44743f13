#pragma once

#include <filesystem>
#include <string_view>

#include "client/cpp/descriptor.h"

// The client's own files. A failure is thrown as a `std::runtime_error` that gives only the reason.
namespace cuboid::client {

// Opens a file, a pipe or a device for `ReadSome`, without waiting for a pipe's writer.
Descriptor OpenForReading(const std::filesystem::path& path);

// A file that takes the place of its target only once it is complete and durable.
// If it is destroyed before that, it leaves no trace.
class ReplacementFile {
 public:
  // The target must be absent or a regular file, and none of a data folder's. A link to one is
  // followed.
  explicit ReplacementFile(const std::filesystem::path& target);
  ~ReplacementFile();

  void Write(std::string_view data);
  void Commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;  // empty once it has been renamed
  Descriptor file_;
};

}  // namespace cuboid::client
