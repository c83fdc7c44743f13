#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/base/data_file.h"
#include "formats/io/dialect.h"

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

// What all dates and timestamps share, all booleans, or all ids of one series: tt9 for
// tt0111161. Empty for other text.
std::string PatternOf(std::string_view text);
inline constexpr const char* kTimePattern = "<time>";

// What the first records of a delimited file show: all that is known before its layout is.
struct Survey {
  struct Column {
    std::string first;  // its field in the first record, which may be a header
    bool first_quoted = false;
    Content first_content = Content::kBlank;
    uint8_t contents_below = 0;  // one bit for each sort
    bool unquoted_below = false;
    // Only for a table, and of the values below that are not missing.
    bool bare_value_below = false;  // one has no quotes
    bool first_recurs = false;
    std::optional<std::string> pattern_below;  // empty if they share none

    bool FirstIs(Content content) const { return first_content == content; }
    bool HasBelow(Content content) const {
      return (contents_below >> static_cast<int>(content) & 1) != 0;
    }
    bool HasNumberBelow() const {
      return HasBelow(Content::kInteger) || HasBelow(Content::kFraction);
    }
    bool IsBlankBelow() const { return contents_below <= 1 << static_cast<int>(Content::kBlank); }
    bool NamesNumbers() const {
      return FirstIs(Content::kText) && HasNumberBelow() && !HasBelow(Content::kText);
    }
  };

  Dialect dialect;
  // Without a last one that exists only because every line ends in a delimiter.
  std::vector<Column> columns;
  bool trailing_delimiter = false;
  // Whether the first record has no field above the row labels, as R writes it.
  bool short_header = false;

  int64_t titles = 0;      // records above the table
  int64_t first_line = 0;  // of the first record
  int64_t skip = 0;        // lines before it that hold more than blanks and comments
  int64_t header_end = 0;  // its last line
};

Survey TakeSurvey(const DataFile& file, ReadAs use);

// How to tell that the table starts on `line`.
std::string SkipHint(int64_t line);

}  // namespace cuboid::formats
