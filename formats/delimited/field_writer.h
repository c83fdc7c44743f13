#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "formats/base/data_file.h"
#include "formats/io/dialect.h"

namespace cuboid::formats {

// Spells the fields of a delimited file so that they read back as they were. Thread-safe.
class FieldWriter {
 public:
  // In the dialect that the file's name and options ask for.
  explicit FieldWriter(const DataFile& file);

  const Dialect& dialect() const { return dialect_; }

  // Each appends to `line`. Text is escaped if a spreadsheet would run it.
  void Delimiter(std::string& line) const {
    for (const char c : dialect_.delimiter) line += c;
  }
  void Text(std::string_view text, std::string& line) const;
  void QuotedText(std::string_view text, std::string& line) const;

 private:
  Dialect dialect_;
  std::bitset<256> special_;  // whatever a reader could take for a delimiter or a comment
};

}  // namespace cuboid::formats
