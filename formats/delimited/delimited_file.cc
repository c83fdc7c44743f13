#include "formats/delimited/delimited_file.h"

#include <cmath>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "formats/base/messages.h"
#include "formats/base/words.h"

namespace cuboid::formats {

ColumnNames DelimitedFile::FirstAsNames() const {
  std::vector<std::string> names;
  names.reserve(width());
  for (const Survey::Column& column : survey_.columns) {
    names.emplace_back(UnescapeFormula(column.first));
  }
  return {*file_, std::move(names), survey_.first_line};
}

void DelimitedFile::SetHeader(bool header) {
  names_ = header ? FirstAsNames() : ColumnNames(*file_, width());
}

std::optional<bool> DelimitedFile::EndsInTotal(const RecordReader& records) {
  if (records.fields().empty() || !records.unfinished().empty()) return std::nullopt;
  const std::string name = Lowercase(records.fields().front().text);
  return name == "total" || name == "totals" || name == "total:" || name == "grand total";
}

void DelimitedFile::CheckOddWidth(const RecordReader& record) const {
  if (record.malformed()) throw MalformedRecord(record, *file_);
  const int64_t count = std::ssize(record.fields());
  if (count == width() + 1 && record.fields().back().text.empty()) return;
  throw LineError(*file_, record.line(),
                  Format("expected {} {}, found {}", Counted(width(), "field"),
                         survey_.dialect.Described(), count));
}

std::optional<double> DelimitedFile::OddValue(const RecordReader& record, int64_t column) const {
  const std::string_view text = Trimmed(record.fields()[column].text);
  if (const std::optional<double> number = ParseNumber(text, decimal())) {
    if (!IsRoundedInteger(text, *number) || MayRound(*file_)) return number;
    throw RoundedInteger(*file_, text, record.line(), names_.Spelled(column));
  }
  if (const std::optional<double> word = ValueOfWord(text)) {
    return std::isnan(*word) ? std::nullopt : word;
  }

  const char other_mark = decimal() == '.' ? ',' : '.';
  const bool near_top = record.line() < survey_.first_line + 10;
  std::string hint;
  if (ParseNumber(text, other_mark)) {
    hint = Format(
        "if '{0}' is the decimal mark, read the file WITH (decimal = '{0}'); thousands separators "
        "must be removed",
        other_mark);
  } else if (record.line() == survey_.first_line) {
    hint = "if this line names the columns, read the file WITH (header = true)";
  } else if (survey_.columns[column].first.empty() && near_top) {
    hint = SkipHint(record.line());
  } else if (!survey_.columns[column].HasNumberBelow()) {
    hint =
        "choose a grid's columns with the options columns and row_labels, or those of triplets "
        "with row, col and value";
  }
  throw LineError(*file_, record.line(),
                  Format("in column {}, {}", names_.Spelled(column), WhyNoNumber(text, decimal())),
                  hint);
}

void DelimitedFile::CheckLabel(std::string_view label, int64_t line, int64_t column) const {
  if (label.empty()) {
    const bool first = line == survey_.first_line;
    throw LineError(
        *file_, line,
        Format("column {} is blank, but must hold a label",
               first ? std::to_string(column) : names_.Spelled(column)),
        first ? "if this line is not part of the table, pass over it with the option skip" : "");
  }
  if (!IsUtf8(label)) throw LabelNotUtf8(*file_, line, label);
}

void DelimitedFile::WarnOfGuesses() const {
  if (guessed_encoding_) WarnOfWindows1252(*file_);
  if (ends_in_total_) Warn(*file_, "the last line looks like a total, but is read like any other");
  if (survey_.titles > 0 && !names_.named()) {
    Warn(*file_,
         Format("the text above line {} is taken for a title, and left out", survey_.first_line));
  }
}

std::string DelimitedFile::Described(std::string_view layout) const {
  std::string text = Format("{} {}, {}", layout, survey_.dialect.Described(),
                            names_.named() ? "with a header" : "no header");
  if (survey_.titles > 0) text += Format(", below {}", Counted(survey_.titles, "title line"));
  if (decimal() == ',') text += ", decimal commas";
  if (comments_ > 0) text += ", " + Counted(comments_, "comment line");
  return text;
}

}  // namespace cuboid::formats
