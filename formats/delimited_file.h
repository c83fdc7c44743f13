#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dialect.h"
#include "formats/matrix_file.h"
#include "formats/opened_matrix.h"
#include "formats/options.h"
#include "formats/record_reader.h"

namespace cuboid::formats {

// What a field looks like.
enum class Content : uint8_t {
  kBlank,
  kInteger,
  kFraction,  // a finite number that is not written as an integer
  kWord,      // a label or a value, depending on its column: NA, nan, inf, true
  kText,
};
Content Classify(std::string_view text, char decimal);

// A delimited file and what its first records show: all that is known before its layout is.
class DelimitedFile {
 public:
  struct Column {
    std::string first;  // its field in the first record, which may be a header
    bool first_quoted = false;
    Content first_content = Content::kBlank;
    uint8_t contents_below = 0;  // one bit for each sort
    bool unquoted_below = false;

    bool HasBelow(Content content) const {
      return (contents_below >> static_cast<int>(content) & 1) != 0;
    }
    bool HasNumberBelow() const {
      return HasBelow(Content::kInteger) || HasBelow(Content::kFraction);
    }
    bool IsBlankBelow() const { return contents_below <= 1 << static_cast<int>(Content::kBlank); }
  };

  // `file` must outlive the table.
  explicit DelimitedFile(const MatrixFile& file);

  const MatrixFile& file() const { return *file_; }
  Options options() const { return Options(*file_); }
  const Dialect& dialect() const { return dialect_; }
  // Without a last one that exists only because every line ends in a delimiter.
  const std::vector<Column>& columns() const { return columns_; }
  int64_t width() const { return std::ssize(columns_); }
  int64_t first_line() const { return first_line_; }
  // Whether the first record has no field above the row labels, as R writes it.
  bool short_header() const { return short_header_; }
  bool trailing_delimiter() const { return trailing_delimiter_; }

  // The records from the first, or from the one after it if that is a header.
  RecordReader Body(bool header) const;

  // The position of the column that `name` or the option gives, by name or by position.
  int64_t FindColumn(std::string_view name, bool header) const;
  std::optional<int64_t> ColumnOption(std::string_view option, bool header) const;

  // These three check the current record, and throw an error that names its line.
  void CheckWidth(const RecordReader& record) const;
  // NaN for a missing value.
  double Value(const RecordReader& record, int64_t column, bool header) const;
  void CheckLabel(std::string_view label, int64_t line, int64_t column) const;

  // "grid separated by ',', with a header", once `records` has met the end.
  std::string Described(std::string_view layout, bool header, const RecordReader& records) const;

 private:
  const MatrixFile* file_;
  Dialect dialect_;
  std::vector<Column> columns_;
  int64_t first_line_ = 0;
  bool short_header_ = false;
  bool trailing_delimiter_ = false;
};

// The two layouts.
OpenedMatrix ReadGrid(const DelimitedFile& table);
OpenedMatrix ReadTriplets(const DelimitedFile& table);

}  // namespace cuboid::formats
