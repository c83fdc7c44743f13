#include "formats/delimited_file.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/format.h"
#include "core/text.h"
#include "formats/encoding.h"
#include "formats/messages.h"
#include "formats/numbers.h"

namespace cuboid::formats {
namespace {

char OtherMark(char decimal) { return decimal == '.' ? ',' : '.'; }

std::optional<double> ValueOfWord(std::string_view text) {
  if (IsMissing(text)) return std::numeric_limits<double>::quiet_NaN();
  const std::string word = Lowercase(text);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return std::nullopt;
}

struct SampledRecord {
  int64_t line = 0;
  std::vector<DelimitedFile::Column> fields;  // each as if its record were the first
};

std::vector<SampledRecord> Sample(RecordReader records, char decimal) {
  std::vector<SampledRecord> sample;
  size_t bytes = 0;
  while (!IsSampleFull(sample.size(), bytes) && records.Next()) {
    if (records.blank()) continue;
    SampledRecord& record = sample.emplace_back(SampledRecord{records.line()});
    for (const Field& field : records.fields()) {
      record.fields.push_back(
          {std::string(field.text), field.quoted, Classify(field.text, decimal)});
      bytes += field.text.size() + 1;
    }
  }
  return sample;
}

size_t CommonestWidth(const std::vector<SampledRecord>& sample) {
  std::map<size_t, int64_t> counts;
  for (const SampledRecord& record : sample) ++counts[record.fields.size()];
  size_t width = 0;
  int64_t most = 0;
  for (const auto& [candidate, count] : counts) {
    if (count >= most) width = candidate;
    most = std::max(most, count);
  }
  return width;
}

// A spreadsheet pads a title with delimiters, to the width of the table.
bool IsTitle(const SampledRecord& record) {
  return record.fields.size() >= 3 && record.fields.front().first_content == Content::kText &&
         std::ranges::all_of(
             std::span(record.fields).subspan(1),
             [](const DelimitedFile::Column& field) { return field.first.empty(); });
}

std::string SkipHint(int64_t line) {
  return Format("if the table starts on line {}, read it WITH (skip = {})", line, line - 1);
}

}  // namespace

Content Classify(std::string_view text, char decimal) {
  if (text.empty()) return Content::kBlank;
  const std::optional<double> number = ParseNumber(text, decimal);
  // With the wrong decimal mark it is still a value, to be refused as one and not taken for a name.
  if (!number && ParseNumber(text, OtherMark(decimal))) return Content::kFraction;
  if (!number) return ValueOfWord(text) ? Content::kWord : Content::kText;
  if (!std::isfinite(*number)) return Content::kWord;
  return text.find_first_of(".,eEdD") == std::string_view::npos ? Content::kInteger
                                                                : Content::kFraction;
}

DelimitedFile::DelimitedFile(const MatrixFile& file) : file_(&file), dialect_(DetectDialect(file)) {
  const std::vector<SampledRecord> sample = Sample(Body(false), dialect_.decimal);
  if (sample.empty()) {
    throw FileError(file, dialect_.skip == 0 ? "the file holds no data"
                                             : Format("no data follows line {}", dialect_.skip));
  }
  const size_t width = CommonestWidth(sample);
  const auto regular = [&](const SampledRecord& record) { return record.fields.size() == width; };
  const SampledRecord& model = *std::ranges::find_if(sample, regular);
  first_line_ = sample.front().line;
  columns_ = sample.front().fields;

  if (columns_.size() + 1 == width) {
    const auto is_name = [](const Column& field) {
      return field.first_quoted || field.first_content == Content::kText;
    };
    trailing_delimiter_ = model.fields.back().first.empty();
    short_header_ = !trailing_delimiter_ && is_name(model.fields.front()) &&
                    model.fields.back().first_content != Content::kText &&
                    std::ranges::all_of(columns_, is_name);
    if (short_header_) columns_.emplace(columns_.begin());
    if (trailing_delimiter_) columns_.emplace_back();
  }
  if (columns_.size() == width + 1 && columns_.back().first.empty()) columns_.pop_back();
  if (columns_.size() != width) {
    throw LineError(file, first_line_,
                    Format("the line has {}, but most have {}, {}",
                           Counted(std::ssize(columns_), "field"), width, dialect_.Described()),
                    SkipHint(model.line));
  }

  const auto start = std::ranges::find_if_not(sample, IsTitle);
  if (start != sample.begin() && start != sample.end() && options().Flag("header") != false) {
    throw LineError(file, first_line_, Excerpt(columns_.front().first) + " looks like a title",
                    SkipHint(start->line));
  }

  for (const SampledRecord& record : std::span(sample).subspan(1)) {
    for (size_t n = 0; n < width && regular(record); ++n) {
      columns_[n].contents_below |= 1 << static_cast<int>(record.fields[n].first_content);
      columns_[n].unquoted_below |= !record.fields[n].first_quoted;
    }
  }
  trailing_delimiter_ =
      width > 1 && columns_.back().first.empty() && columns_.back().IsBlankBelow();
  if (trailing_delimiter_) columns_.pop_back();
}

RecordReader DelimitedFile::Body(bool header) const {
  RecordReader records(*file_, dialect_);
  while (header && records.Next() && records.blank()) continue;
  return records;
}

int64_t DelimitedFile::FindColumn(std::string_view name, bool header) const {
  if (!header) {
    throw FileError(*file_, Format("without a header, no column is named {}", Excerpt(name)),
                    "give its position from 0 instead");
  }
  const auto found = std::ranges::find(columns_, name, &Column::first);
  if (std::ranges::count(columns_, name, &Column::first) > 1) {
    throw LineError(*file_, first_line_, "several columns are named " + Excerpt(name));
  }
  if (found != columns_.end()) return found - columns_.begin();

  constexpr size_t kListedNames = 12;
  std::vector<std::string> names;
  std::string listing;
  for (const Column& column : columns_) {
    names.push_back(Excerpt(column.first));
    if (names.size() <= kListedNames) listing += (listing.empty() ? "" : ", ") + names.back();
  }
  const std::string hint = SuggestSpelling(Excerpt(name), names);
  throw LineError(*file_, first_line_, "no column is named " + Excerpt(name),
                  hint.empty()
                      ? "the line has " + listing + (names.size() > kListedNames ? ", ..." : "")
                      : hint);
}

std::optional<int64_t> DelimitedFile::ColumnOption(std::string_view option, bool header) const {
  const FileOptionValue* value = options().Find(option);
  if (value == nullptr) return std::nullopt;
  if (const auto* name = std::get_if<std::string>(value)) return FindColumn(*name, header);
  const std::optional<int64_t> position = options().Count(option);
  if (position < width()) return position;
  throw options().Invalid(option,
                          Format("a column's name, or its position from 0 to {}", width() - 1));
}

void DelimitedFile::CheckWidth(const RecordReader& record) const {
  const int64_t count = std::ssize(record.fields());
  if (count == width() || (count == width() + 1 && record.fields().back().text.empty())) return;
  throw LineError(
      *file_, record.line(),
      Format("expected {} {}, found {}", Counted(width(), "field"), dialect_.Described(), count));
}

double DelimitedFile::Value(const RecordReader& record, int64_t column, bool header) const {
  const std::string_view text = Trimmed(record.fields()[column].text);
  if (const std::optional<double> number = ParseNumber(text, dialect_.decimal)) return *number;
  if (const std::optional<double> word = ValueOfWord(text)) return *word;

  const char other_mark = OtherMark(dialect_.decimal);
  std::string hint;
  if (ParseNumber(text, other_mark)) {
    hint = Format(
        "if '{0}' is the decimal mark, read the file WITH (decimal = '{0}'); thousands separators "
        "must be removed",
        other_mark);
  } else if (record.line() == first_line_) {
    hint = "if this line names the columns, read the file WITH (header = true)";
  } else if (columns_[column].first.empty() && record.line() < first_line_ + 10) {
    hint = SkipHint(record.line());
  } else if (!columns_[column].HasNumberBelow()) {
    hint =
        "choose a grid's columns with the options columns and row_labels, or those of triplets "
        "with row, col and value";
  }
  const std::string name = header ? Excerpt(columns_[column].first) : std::to_string(column);
  throw LineError(*file_, record.line(),
                  Format("in column {}, {}", name, WhyNoNumber(text, dialect_.decimal)), hint);
}

void DelimitedFile::CheckLabel(std::string_view label, int64_t line, int64_t column) const {
  if (label.empty()) {
    throw LineError(
        *file_, line, Format("column {} is blank, but must hold a label", column),
        line != first_line_
            ? ""
            : "if this line is not part of the table, pass over it with the option skip");
  }
  if (!IsUtf8(label)) {
    throw LineError(*file_, line, Format("the label {} is not valid UTF-8", Excerpt(label)),
                    "name the file's encoding, as in WITH (encoding = 'cp1252')");
  }
}

std::string DelimitedFile::Described(std::string_view layout, bool header,
                                     const RecordReader& records) const {
  std::string text =
      Format("{} {}, {}", layout, dialect_.Described(), header ? "with a header" : "no header");
  if (dialect_.decimal == ',') text += ", decimal commas";
  if (records.comments() > 0) text += ", " + Counted(records.comments(), "comment line");
  return text;
}

}  // namespace cuboid::formats
