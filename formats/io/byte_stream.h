#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace cuboid::formats {

// Bytes from front to back. Failures throw an `Error` that names the file.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills `buffer` and returns how much of it; less than all only at the end.
  virtual size_t Read(std::span<char> buffer) = 0;

  // The next `size` bytes, or what is left.
  std::string ReadString(size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(Read(bytes));
    return bytes;
  }
};

class ByteSink {
 public:
  virtual ~ByteSink() = default;

  virtual void Write(std::string_view bytes) = 0;
  // Completes the output. Without this call it may be cut short.
  virtual void Finish() = 0;
};

}  // namespace cuboid::formats
