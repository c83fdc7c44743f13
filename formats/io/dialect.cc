#include "formats/io/dialect.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/base/calendar.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/base/words.h"
#include "formats/io/compression.h"
#include "formats/io/record_reader.h"

namespace cuboid::formats {
namespace {

bool IsSampleFull(int64_t records, size_t bytes) {
  return records >= kSampleRecords || (records >= 5 && bytes >= size_t{1} << 20) ||
         bytes >= size_t{1} << 26;
}

// Reads into `sample`, and returns the delimiter if a line declares one as Excel does.
std::optional<std::string> ReadFirstLines(const DataFile& file, Sample& sample) {
  std::optional<std::string> declared;
  std::string lines;
  int64_t first_line = sample.skip + 1;
  int64_t records = 0;
  TextReader reader(file, sample.skip, TextReader::Foreign::kWindows1252);
  for (TextChunk chunk; !IsSampleFull(records, lines.size()) && reader.Next(chunk);) {
    for (std::string_view rest = chunk.text();
         !rest.empty() && !IsSampleFull(records, lines.size());) {
      const std::string_view line = TakeLine(rest);
      const bool idle = IsBlankOrComment(line);
      const bool declares =
          line.starts_with("sep=") && line.size() == (line.ends_with('\r') ? 6 : 5);
      if (lines.empty() && declares) {
        if (line[4] != '"' && line[4] != '\r') declared = line.substr(4, 1);
        sample.skip = first_line++;
      } else if (lines.empty() && idle) {
        ++first_line;
      } else {
        lines.append(line).push_back('\n');
        records += idle ? 0 : 1;
      }
    }
  }
  sample.lines = TextChunk(std::move(lines), first_line);
  return declared;
}

// Whether a number with a comma might be a whole one with a thousands separator: 1,234.
bool MayBeThousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.size() == comma + 4 && !number.starts_with('0');
}

// How well a delimiter explains the sample: most records should have the same number of fields.
struct Fit {
  size_t width = 1;
  int64_t records = 0;
  int64_t all_records = 0;
  bool ends_in_numbers = false;     // the last record holds nothing else
  bool ends_in_time = false;        // it is one timestamp
  bool starts_with_numbers = true;  // all records do, but the first and those that may be comments
  bool points = false;              // some number has a decimal point
  bool commas = false;              // some number has what must be a decimal comma
  bool loose_commas = false;        // some comma is not inside a number

  void NoteMarks(std::string_view field) {
    if (!points && field.find('.') != std::string_view::npos)
      points = ParseNumber(field).has_value();
    if (field.find(',') == std::string_view::npos) return;
    const bool number = ParseNumber(field, ',').has_value();
    commas = commas || (number && !MayBeThousands(field));
    loose_commas = loose_commas || !number || field.starts_with(',') || field.ends_with(',');
  }
};

Fit FitOf(const std::string& delimiter, const TextChunk& lines, const DataFile& file) {
  const auto is_number = [](const Field& field) { return ParseNumber(field.text).has_value(); };
  Fit fit;
  std::map<size_t, int64_t> records_by_width;
  for (RecordReader records(file, {delimiter}, lines); records.Next(); ++fit.all_records) {
    if (records.malformed()) continue;
    ++records_by_width[records.fields().size()];
    for (const Field& field : records.fields()) fit.NoteMarks(field.text);
    fit.ends_in_numbers = std::ranges::all_of(records.fields(), is_number);
    fit.ends_in_time = records.fields().size() == 1 && ParseTimestamp(records.fields()[0].text);
    if (fit.all_records > 0 && !records.blank() && !records.starts_like_comment()) {
      fit.starts_with_numbers = fit.starts_with_numbers && is_number(records.fields().front());
    }
  }
  for (const auto& [width, count] : records_by_width) {
    if (count >= fit.records) std::tie(fit.width, fit.records) = std::pair(width, count);
  }
  if (fit.width == 1) fit.records = 0;
  return fit;
}

std::string DetectDelimiter(const TextChunk& lines, bool decimal_comma, const DataFile& file) {
  const char* const none = decimal_comma ? ";" : ",";
  std::string best = none;
  Fit best_fit;
  // Earlier ones win a tie: a comma may be a decimal mark, and a space a part of a label.
  for (const std::string candidate : {"::", "\t", ";", ",", "|", " "}) {
    if (candidate == "," && decimal_comma) continue;
    if (candidate != " " && lines.text().find(candidate) == std::string_view::npos) continue;
    const Fit fit = FitOf(candidate, lines, file);
    // But blanks win where they line up numbers along with tabs, or leave no comma between fields.
    const bool wins_tie = candidate == " " && fit.records > 0 &&
                          ((best == "\t" && fit.width != best_fit.width && fit.ends_in_numbers) ||
                           (best == "," && !fit.loose_commas));
    if (fit.records > best_fit.records || (fit.records == best_fit.records && wins_tie)) {
      best = candidate;
      best_fit = fit;
    }
  }
  if (best != " ") return best;
  // One column: of timestamps, or under a name such as "mean height".
  const Fit whole = FitOf(none, lines, file);
  const bool splits_name = best_fit.records == 1 && best_fit.all_records > 1;
  if (whole.width == 1 && (whole.ends_in_time || (splits_name && whole.ends_in_numbers)))
    return none;
  return best;
}

// How a delimiter cuts up one record.
struct Cut {
  int64_t width = 0;
  int64_t numbers = 0;
  bool has_space = false;  // in its first field
};

std::vector<Cut> CutsBy(const std::string& delimiter, const TextChunk& lines,
                        const DataFile& file) {
  const auto is_number = [](const Field& field) { return ParseNumber(field.text).has_value(); };
  std::vector<Cut> cuts;
  for (RecordReader records(file, {delimiter}, lines); records.Next();) {
    if (records.blank() || records.starts_like_comment()) continue;
    const std::span<const Field> fields = records.fields();
    cuts.push_back({std::ssize(fields) + (records.malformed() ? 1 : 0),
                    std::ranges::count_if(fields, is_number),
                    fields.front().text.find(' ') != std::string_view::npos});
  }
  return cuts;
}

// Whether what looks like a delimiter only stands inside the values of one column: B cell, or
// Action|Comedy. Numbers that line up, alone or under a header, show that it is a real one.
bool IsInsideValues(const std::string& delimiter, const TextChunk& lines, const DataFile& file) {
  const std::vector<Cut> cuts = CutsBy(delimiter, lines, file);
  if (delimiter == "\t" || delimiter == "::" || cuts.size() < 2) return false;
  const Cut& last = cuts.back();
  const auto is_full = [&](const Cut& cut) { return cut.width == last.width; };
  if (cuts.front().width == 1) {
    const auto top = std::ranges::find_if(cuts, [](const Cut& cut) { return cut.width > 1; });
    const bool lines_up = top != cuts.end() && std::all_of(top, cuts.end(), is_full);
    const auto has_numbers = [](const Cut& cut) { return cut.numbers > 0; };
    if (lines_up && has_numbers(last) && std::all_of(top + 1, cuts.end(), has_numbers) &&
        (!has_numbers(*top) || last.numbers == last.width))
      return false;
    return delimiter == "|" || !cuts.front().has_space;  // a name, and no title
  }
  if (delimiter != " ") return false;
  const std::string extension = ContentExtension(file.name);
  const bool even = std::ranges::all_of(cuts, is_full);
  const auto with_numbers = std::ranges::count_if(cuts, &Cut::numbers);
  return 2 * with_numbers < std::ssize(cuts) - 1 &&
         (!even || extension == ".csv" || extension == ".tsv");
}

// `found`, or for one column of text a delimiter that leaves it whole.
std::string DelimiterOfTable(const std::string& found, const TextChunk& lines,
                             const DataFile& file) {
  const std::string usual = ContentExtension(file.name) == ".tsv" ? "\t" : ",";
  const bool whole = found != usual && IsInsideValues(found, lines, file) &&
                     std::ranges::all_of(CutsBy(usual, lines, file),
                                         [](const Cut& cut) { return cut.width == 1; });
  return whole ? usual : found;
}

}  // namespace

std::string Dialect::Described() const {
  if (delimiter == "\t") return "separated by tabs";
  return "separated by " + (delimiter == " " ? "spaces" : Excerpt(delimiter));
}

std::optional<std::string> DelimiterOption(const DataFile& file) {
  const Options options(file);
  std::optional<std::string> delimiter = options.Text("delimiter");
  if (delimiter == "\\t" || delimiter == "tab") return "\t";
  if (delimiter &&
      (delimiter->empty() || delimiter->find_first_of("\"\r\n") != std::string::npos)) {
    throw options.Invalid("delimiter", "some characters other than quotes and line ends");
  }
  return delimiter;
}

std::optional<char> DecimalOption(const DataFile& file) {
  const std::optional<std::string> mark = Options(file).Choice("decimal", {".", ","});
  return mark ? std::optional(mark->front()) : std::nullopt;
}

Sample TakeSample(const DataFile& file, ReadAs use) {
  std::optional<std::string> delimiter = DelimiterOption(file);
  const std::optional<char> decimal = DecimalOption(file);
  Sample sample{.skip = Options(file).Count("skip").value_or(0)};
  const std::optional<std::string> declared = ReadFirstLines(file, sample);
  if (!delimiter) delimiter = declared;
  if (!delimiter) {
    delimiter = DetectDelimiter(sample.lines, decimal == ',', file);
    if (use == ReadAs::kTable && decimal != ',')
      delimiter = DelimiterOfTable(*delimiter, sample.lines, file);
  }

  const Fit fit = FitOf(*delimiter, sample.lines, file);
  sample.dialect.delimiter = *delimiter;
  // A wrong guess cannot misread: a number with the other mark is refused, with the option to set.
  sample.dialect.decimal = decimal.value_or(fit.commas && !fit.points ? ',' : '.');
  // Between blanks, "#Nodes 5" has as many words as an edge.
  if (delimiter == " " && fit.starts_with_numbers && fit.ends_in_numbers) {
    sample.dialect.comments = Dialect::Comments::kAll;
  }
  return sample;
}

}  // namespace cuboid::formats
