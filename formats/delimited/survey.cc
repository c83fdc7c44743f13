#include "formats/delimited/survey.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "core/base/calendar.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/io/record_reader.h"

namespace cuboid::formats {
namespace {

// What tells a title from a header, and that from the records below it.
struct Outline {
  int64_t line = 0;
  int64_t width = 0;
  int64_t filled = 0;  // fields that are not blank
  Content first = Content::kBlank;
  Content last = Content::kBlank;
  bool starts_with_name = false;
  bool all_names = true;  // blanks aside
  bool has_number = false;
  bool like_comment = false;
};

Outline OutlineOf(const RecordReader& record, char decimal) {
  Outline outline{.line = record.line(),
                  .width = std::ssize(record.fields()),
                  .like_comment = record.starts_like_comment()};
  for (const Field& field : record.fields()) {
    const Content content = Classify(field.text, decimal);
    const bool name = field.quoted || content == Content::kText;
    if (&field == record.fields().data()) {
      outline.first = content;
      outline.starts_with_name = name;
    }
    outline.last = content;
    if (content == Content::kBlank) continue;
    ++outline.filled;
    outline.all_names = outline.all_names && name;
    outline.has_number |= content == Content::kInteger || content == Content::kFraction;
  }
  return outline;
}

int64_t CommonestWidth(std::span<const Outline> records) {
  const bool only_comments = std::ranges::all_of(records, &Outline::like_comment);
  std::map<int64_t, int64_t> counts;
  for (const Outline& record : records) {
    if (only_comments || !record.like_comment) ++counts[record.width];
  }
  int64_t width = 0;
  int64_t most = 0;
  for (const auto& [candidate, count] : counts) {
    if (count >= most) width = candidate;
    most = std::max(most, count);
  }
  return width;
}

// Text that is too short or too long for the table. A spreadsheet pads it with delimiters.
bool MayBeTitle(const Outline& record, const Outline& next, int64_t width) {
  if (record.first != Content::kText) return false;
  if (record.width == width) return record.last == Content::kBlank && record.filled < next.filled;
  const bool lacks_corner = record.width + 1 == width && record.all_names && next.has_number &&
                            !next.all_names && next.starts_with_name;
  const bool lacks_trailer = record.width + 1 == width && next.last == Content::kBlank;
  const bool has_trailer = record.width == width + 1 && record.last == Content::kBlank;
  return !lacks_corner && !has_trailer && !(lacks_trailer && record.width > 1);
}

// How many records stand above the table. They are passed over only where none can be a part of it:
// a header follows them, or they have no delimiter at all.
size_t CountTitles(std::span<const Outline> records, int64_t width, const DataFile& file) {
  constexpr size_t kMostTitles = 20;
  const Options options(file);
  const auto fullest = std::ranges::max(records, {}, [&](const Outline& record) {
    return record.width == width ? record.filled : 0;
  });
  size_t count = 0;
  while (count + 1 < records.size() && count < kMostTitles &&
         MayBeTitle(records[count], records[count].width == width ? fullest : records[count + 1],
                    width)) {
    ++count;
  }
  if (count == 0) return 0;
  const std::span<const Outline> titles = records.first(count);
  const Outline& next = records[count];
  const auto all = [&](auto test) { return std::ranges::all_of(titles, test); };
  const bool bare = all([](const Outline& one) { return one.width == 1; });
  const bool lone = all([](const Outline& one) { return one.filled == 1; });
  const bool unpadded = all([&](const Outline& one) { return one.width != width; });
  const bool numbers_below = count + 1 < records.size() && records[count + 1].has_number;
  const bool header_follows = options.Flag("header") != false && next.all_names &&
                              (lone || numbers_below) && (unpadded || !next.has_number);
  if (!options.HasAny({"skip"}) && (bare || header_follows)) return count;
  if (lone && width >= 3 && titles.front().width == width && options.Flag("header") != false) {
    throw LineError(file, titles.front().line, "this line could be a title, or a row of blanks",
                    SkipHint(next.line) + "; if it is a row, WITH (header = false)");
  }
  return 0;
}

// Gives the first record as many fields as the others have, where it is plain which it lacks.
void FitFirstRecord(Survey& survey, const Outline& first, const Outline& model,
                    const DataFile& file) {
  std::vector<Survey::Column>& columns = survey.columns;
  if (first.width + 1 == model.width && model.last == Content::kBlank) {
    columns.emplace_back();
  } else if (first.width + 1 == model.width && first.all_names && first.filled == first.width &&
             model.starts_with_name && model.last != Content::kText) {
    survey.short_header = true;
    columns.emplace(columns.begin());
  } else if (first.width == model.width + 1 && first.last == Content::kBlank) {
    columns.pop_back();
  } else if (first.width != model.width) {
    throw LineError(file, first.line,
                    Format("the line has {}, but most have {}, {}", Counted(first.width, "field"),
                           model.width, survey.dialect.Described()),
                    SkipHint(model.line));
  }
}

void NoteValues(std::span<const Field> fields, std::span<Survey::Column> columns) {
  // Files that were put end to end repeat their header.
  if (fields.size() > 1 &&
      std::ranges::equal(fields, columns, {}, &Field::text, &Survey::Column::first))
    return;
  for (size_t n = 0; const Field& field : fields) {
    Survey::Column& column = columns[n++];
    if (IsMissing(field.text)) continue;
    column.bare_value_below |= !field.quoted;
    column.first_recurs |= field.text == column.first;
    if (column.pattern_below == "") continue;
    const std::string pattern = PatternOf(field.text);
    column.pattern_below = column.pattern_below.value_or(pattern) == pattern ? pattern : "";
  }
}

}  // namespace

std::string PatternOf(std::string_view text) {
  constexpr size_t kShortestCode = 12;  // such as a barcode, in which the capitals vary too
  if (ParseTimestamp(text)) return kTimePattern;
  if (ValueOfWord(text)) return IsMissing(text) ? "" : "<truth>";
  if (text.find_first_of("0123456789") == std::string_view::npos) return "";
  std::string pattern;
  for (const char c : text) {
    if (c < '0' || c > '9') {
      pattern += text.size() >= kShortestCode && c >= 'A' && c <= 'Z' ? 'A' : c;
    } else if (!pattern.ends_with('9')) {
      pattern += '9';
    }
  }
  return pattern;
}

Content Classify(std::string_view text, char decimal) {
  if (text.empty()) return Content::kBlank;
  const std::optional<double> number = ParseNumber(text, decimal);
  // With the wrong decimal mark it is still a value, to be refused as one and not taken for a name.
  if (!number && ParseNumber(text, decimal == '.' ? ',' : '.')) return Content::kFraction;
  if (!number) return ValueOfWord(text) ? Content::kWord : Content::kText;
  if (!std::isfinite(*number)) return Content::kWord;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const bool integer =
      std::ranges::all_of(text, is_digit) || text.find_first_of(".,eEdD") == std::string_view::npos;
  return integer ? Content::kInteger : Content::kFraction;
}

std::string SkipHint(int64_t line) {
  return Format("if the table starts on line {}, read it WITH (skip = {})", line, line - 1);
}

Survey TakeSurvey(const DataFile& file, ReadAs use) {
  const Sample sample = TakeSample(file, use);
  Survey survey{.dialect = sample.dialect, .skip = sample.skip};
  const char decimal = survey.dialect.decimal;

  std::vector<Outline> outlines;
  RecordReader outlined(file, sample.dialect, sample.lines);
  while (outlined.Next()) {
    if (!outlined.blank() && !outlined.malformed())
      outlines.push_back(OutlineOf(outlined, decimal));
    if (outlined.malformed() && outlines.empty()) throw MalformedRecord(outlined, file);
  }
  if (outlines.empty() && !outlined.unfinished().empty()) throw OpenQuote(file, outlined.line());
  if (outlines.empty()) {
    throw FileError(file, sample.skip == 0 ? "the file holds no data"
                                           : Format("no data follows line {}", sample.skip));
  }
  const int64_t width = CommonestWidth(outlines);
  std::erase_if(outlines,
                [&](const Outline& one) { return one.like_comment && one.width != width; });
  survey.titles = static_cast<int64_t>(CountTitles(outlines, width, file));
  const std::span<const Outline> table = std::span(outlines).subspan(survey.titles);
  const auto model = std::ranges::find(table, width, &Outline::width);
  survey.first_line = table.front().line;
  if (survey.titles > 0) survey.skip = survey.first_line - 1;

  for (RecordReader records(file, sample.dialect, sample.lines); records.Next();) {
    if (records.line() == survey.first_line) {
      survey.header_end = records.last_line();
      for (const Field& field : records.fields()) {
        survey.columns.push_back(
            {std::string(field.text), field.quoted, Classify(field.text, decimal)});
      }
      FitFirstRecord(survey, table.front(), model != table.end() ? *model : table.front(), file);
    } else if (records.fields().size() == survey.columns.size() && !records.blank()) {
      for (size_t n = 0; const Field& field : records.fields()) {
        Survey::Column& column = survey.columns[n++];
        column.contents_below |= 1 << static_cast<int>(Classify(field.text, decimal));
        column.unquoted_below |= !field.quoted;
      }
      if (use == ReadAs::kTable) NoteValues(records.fields(), survey.columns);
    }
  }
  const Survey::Column& last = survey.columns.back();
  survey.trailing_delimiter =
      survey.columns.size() > 1 && last.first.empty() && last.IsBlankBelow();
  if (survey.trailing_delimiter) survey.columns.pop_back();
  survey.dialect.width = std::ssize(survey.columns);
  return survey;
}

}  // namespace cuboid::formats
