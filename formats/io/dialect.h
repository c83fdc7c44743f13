#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/base/data_file.h"
#include "formats/io/text_reader.h"

namespace cuboid::formats {

// How the lines of a delimited file are written.
struct Dialect {
  // Which lines that start with # or % are comments.
  enum class Comments : uint8_t {
    kNone,
    kMarked,  // where a space or the same sign follows, or `width` does not fit: #cats can be an id
    kAll,
  };

  std::string delimiter = ",";  // " " stands for any run of spaces and tabs
  char decimal = '.';
  Comments comments = Comments::kMarked;
  int64_t width = 0;  // fields in a record, once that is known

  // "separated by tabs".
  std::string Described() const;
};

std::optional<std::string> DelimiterOption(const DataFile& file);
std::optional<char> DecimalOption(const DataFile& file);

inline constexpr int64_t kSampleRecords = 1000;  // at most

// The first lines of a delimited file, from which all is detected, and how they are written.
struct Sample {
  Dialect dialect;
  TextChunk lines;
  int64_t skip = 0;  // lines before them that are no comments
};

// A table may be one column of text, in which spaces and bars separate nothing.
enum class ReadAs : uint8_t { kMatrix, kTable };

// Its dialect is from the options, and from the lines where those are silent.
Sample TakeSample(const DataFile& file, ReadAs use);

}  // namespace cuboid::formats
