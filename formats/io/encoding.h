#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "formats/base/data_file.h"
#include "formats/io/byte_stream.h"

namespace cuboid::formats {

struct OpenedText {
  std::unique_ptr<ByteSource> bytes;
  bool declared = false;  // whether the encoding is known; if not, the bytes are as they were
};

// The file's content as UTF-8: converted from the encoding that its first bytes or else the
// `encoding` option tell, and without a byte-order mark. What needs no conversion is not checked.
OpenedText OpenText(const DataFile& file);

// `text` starts on line `first_line` of `file`.
std::string FromWindows1252(std::string_view text, const DataFile& file, int64_t first_line);

inline bool IsAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char c : text) bits |= static_cast<uint8_t>(c);
  return bits < 0x80;
}
bool IsUtf8(std::string_view text);
// Whether stray bytes do not outnumber the valid characters beyond ASCII.
bool IsMostlyUtf8(std::string_view text);

}  // namespace cuboid::formats
