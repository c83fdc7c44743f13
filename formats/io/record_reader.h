#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "formats/base/data_file.h"
#include "formats/io/dialect.h"
#include "formats/io/text_reader.h"

namespace cuboid::formats {

// Without its quotes, or else without the spaces around it.
struct Field {
  std::string_view text;
  bool quoted = false;
};

// The records of some lines, quoted as in RFC 4180. Blank lines and comments are passed over.
// Between tabs or `::`, which are mostly written without quoting, a stray quote is plain text.
class RecordReader {
 public:
  // `file` and `lines` must outlive the reader.
  RecordReader(const DataFile& file, Dialect dialect, const TextChunk& lines);

  // False at the end, or at a record that is `unfinished`.
  bool Next();

  // They last until the next record is read.
  std::span<const Field> fields() const { return {fields_.data(), count_}; }
  bool blank() const;
  bool starts_like_comment() const { return *record_ == '#' || *record_ == '%'; }
  // Text follows the closing quote of the last of `fields`, and the rest of the line is lost.
  bool malformed() const { return malformed_; }
  // Where the record starts.
  int64_t line() const { return line_; }
  int64_t last_line() const { return next_line_ - 1; }
  // Whether all the lines are ASCII, so that no field needs a check of its own.
  bool ascii() const { return ascii_; }
  int64_t comments() const { return comments_; }
  // After the end: the lines from `line()` on, if a quote in them is still open.
  std::string_view unfinished() const { return {record_, end_}; }

 private:
  enum class Quote : uint8_t { kClosed, kOpen, kStray };

  bool SkipIdleLine();
  // False if a quote is still open at the end.
  bool Split();
  Quote TakeQuoted(const char*& at, Field& field);
  bool IsDelimiterAt(const char* at) const;
  const char* SkipPadding(const char* at) const;
  const char* FindFieldEnd(const char* at) const;
  void MakeRoom();

  const DataFile* file_;
  Dialect dialect_;
  bool any_blanks_;
  std::array<uint64_t, 2> delimiters_;  // the bytes that may start one, eightfold
  bool ascii_;
  const char* record_;
  const char* next_;
  const char* end_;
  int64_t line_ = 0;
  int64_t next_line_;
  int64_t comments_ = 0;
  std::vector<Field> fields_;
  size_t count_ = 0;
  bool malformed_ = false;
  std::forward_list<std::string> unquoted_;  // fields in which quotes were doubled
};

Error MalformedRecord(const RecordReader& record, const DataFile& file);
Error OpenQuote(const DataFile& file, int64_t line);

// By the marks that make a comment in any file.
bool IsBlankOrComment(std::string_view line);

}  // namespace cuboid::formats
