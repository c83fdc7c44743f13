#include <algorithm>
#include <utility>

#include "core/format.h"
#include "formats/delimited_file.h"
#include "formats/id_table.h"
#include "formats/messages.h"
#include "formats/numbers.h"
#include "formats/value_spool.h"

namespace cuboid::formats {
namespace {

using Column = DelimitedFile::Column;
using Columns = std::span<const Column>;

bool FirstIs(Content content, const Column& column) { return column.first_content == content; }

bool HoldsLabels(const Column& column) {
  return column.HasBelow(Content::kText) && !column.HasNumberBelow();
}

bool NamesValues(const Column& column) {
  return FirstIs(Content::kText, column) && !HoldsLabels(column);
}

// 0, 1, 2 and so on: what pandas writes above columns that have no names.
bool AreNumbered(Columns columns) {
  int64_t next = 0;
  return std::ranges::all_of(columns, [&](const Column& column) {
    return !column.first_quoted && ParsePlainInteger(column.first) == next++;
  });
}

bool AreAscendingIntegers(Columns columns) {
  std::optional<int64_t> previous;
  return std::ranges::all_of(columns, [&](const Column& column) {
    const std::optional<int64_t> integer = ParsePlainInteger(column.first);
    return std::exchange(previous, integer) < integer;
  });
}

// Decides on a first line that holds integers, which may be values, or names such as years.
// Where either is likely it throws: a wrong guess would lose or invent a row.
bool AreIntegersAHeader(const DelimitedFile& table) {
  const Column& corner = table.columns().front();
  const Columns rest = Columns(table.columns()).subspan(1);
  const bool named = std::ranges::any_of(rest, NamesValues);
  const bool fractions_below = std::ranges::any_of(
      table.columns(), [](const Column& column) { return column.HasBelow(Content::kFraction); });
  bool doubtful = false;
  if (FirstIs(Content::kBlank, corner)) {
    if (named || HoldsLabels(corner) || AreNumbered(rest)) return true;
    doubtful = !corner.HasBelow(Content::kFraction);
  } else if (FirstIs(Content::kText, corner)) {
    doubtful = named || corner.HasNumberBelow() ||
               (AreAscendingIntegers(rest) && (rest.size() > 1 || fractions_below));
  } else {
    doubtful = !rest.empty() && AreNumbered(table.columns()) && fractions_below;
  }
  if (!doubtful) return false;
  throw LineError(table.file(), table.first_line(), "this line could be values, or column labels",
                  "say which: WITH (header = false) or WITH (header = true)");
}

bool DetectHeader(const DelimitedFile& table) {
  const Options options = table.options();
  if (const std::optional<bool> header = options.Flag("header")) return *header;
  const FileOptionValue* row_labels = options.Find("row_labels");
  if (table.short_header() || options.HasAny({"columns"}) ||
      (row_labels != nullptr && std::holds_alternative<std::string>(*row_labels))) {
    return true;
  }
  const Columns columns = table.columns();
  const auto any = [&](auto test) { return std::ranges::any_of(columns, test); };
  const auto all = [&](auto test) { return std::ranges::all_of(columns, test); };
  // Quotes on this line alone mark it as text, whatever it looks like.
  if (all([](const Column& one) { return one.first_quoted || one.first.empty(); }) &&
      any([](const Column& one) { return one.first_quoted && one.unquoted_below; })) {
    return true;
  }
  if (any([](const Column& one) { return FirstIs(Content::kFraction, one); })) return false;
  if (any([](const Column& one) { return FirstIs(Content::kInteger, one); })) {
    return AreIntegersAHeader(table);
  }
  return any(NamesValues) || all([](const Column& one) { return FirstIs(Content::kText, one); });
}

// The column that the option names; else the first, if it has no name or holds only text.
std::optional<int64_t> FindLabelColumn(const DelimitedFile& table, bool header) {
  if (const FileOptionValue* option = table.options().Find("row_labels")) {
    return *option == FileOptionValue() ? std::nullopt : table.ColumnOption("row_labels", header);
  }
  const Column& first = table.columns().front();
  if (table.width() == 1) return std::nullopt;
  if (header && first.first.empty()) return 0;
  if (table.options().HasAny({"columns"})) return std::nullopt;
  const bool text = first.HasBelow(Content::kText) || (!header && FirstIs(Content::kText, first));
  return text && !first.HasNumberBelow() ? std::optional(0) : std::nullopt;
}

std::vector<int64_t> FindValueColumns(const DelimitedFile& table, bool header,
                                      std::optional<int64_t> label_column) {
  std::vector<int64_t> chosen;
  const std::optional<std::string> list = table.options().Text("columns");
  if (!list) {
    for (int64_t n = 0; n < table.width(); ++n) {
      if (n != label_column) chosen.push_back(n);
    }
    return chosen;
  }
  Splitter splitter(",");
  if (splitter.Split(*list) != Splitter::Outcome::kComplete) {
    throw table.options().Invalid("columns", "names with commas between them");
  }
  for (const Field& name : splitter.fields()) {
    const int64_t column = table.FindColumn(name.text, header);
    if (std::ranges::find(chosen, column) != chosen.end()) {
      throw table.options().Invalid("columns", "a list that names each column once");
    }
    chosen.push_back(column);
  }
  return chosen;
}

std::optional<Labels> ColumnLabels(const DelimitedFile& table, const std::vector<int64_t>& chosen) {
  std::vector<Column> columns;
  columns.reserve(chosen.size());
  for (const int64_t n : chosen) columns.push_back(table.columns()[n]);
  if (AreNumbered(columns)) return std::nullopt;
  IdTable names;
  for (const int64_t n : chosen) {
    const std::string& name = table.columns()[n].first;
    table.CheckLabel(name, table.first_line(), n);
    const int64_t known = names.size();
    if (names.Intern(name) == known) continue;
    throw LineError(table.file(), table.first_line(), "several columns are named " + Excerpt(name),
                    Format("labels must be unique; to read without them, say WITH (skip = {})",
                           table.first_line()));
  }
  return names.ToLabels();
}

}  // namespace

OpenedMatrix ReadGrid(const DelimitedFile& table) {
  const MatrixFile& file = table.file();
  table.options().AllowOnly(
      {"layout", "columns", "row_labels", "header", "delimiter", "decimal", "skip", "encoding"},
      "a grid");
  const bool header = DetectHeader(table);
  const std::optional<int64_t> label_column = FindLabelColumn(table, header);
  const std::vector<int64_t> chosen = FindValueColumns(table, header, label_column);
  MatrixHeader matrix{.shape = {0, std::ssize(chosen)}};
  if (header) matrix.col_labels = ColumnLabels(table, chosen);

  ValueSpool values(file);
  IdTable row_ids;
  int64_t previous_line = 0;
  int64_t first_blank_row = 0;
  int64_t first_gap = 0;
  RecordReader records = table.Body(header);
  for (; records.Next(); previous_line = records.line()) {
    if (records.blank() && (label_column || std::ssize(records.fields()) < table.width())) continue;
    table.CheckWidth(records);
    if (records.blank() && first_blank_row == 0) first_blank_row = records.line();
    if (previous_line > 0 && records.line() > previous_line + 1 && first_gap == 0) {
      first_gap = previous_line + 1;
    }
    if (label_column) {
      const std::string_view label = records.fields()[*label_column].text;
      table.CheckLabel(label, records.line(), *label_column);
      if (row_ids.Intern(label) != matrix.shape.rows) {
        throw LineError(file, records.line(), "an earlier row has the label " + Excerpt(label),
                        "leave the column out with the option columns; or, if each line is one "
                        "cell, read the file WITH (layout = 'triplets')");
      }
    }
    for (const int64_t column : chosen) values.Add(table.Value(records, column, header));
    ++matrix.shape.rows;
  }
  if (label_column) matrix.row_labels = row_ids.ToLabels();

  if (first_blank_row > 0) {
    Warn(file, Format("rows of blanks, the first on line {}, are rows of NaN", first_blank_row));
  }
  if (first_gap > 0 && table.width() == 1) {
    Warn(file, Format("lines without a value, such as line {}, are left out", first_gap));
  }
  if (table.trailing_delimiter() && !header) Warn(file, "the last column is blank, and left out");
  return {std::move(values).Finish(std::move(matrix), Order::kRowMajor),
          table.Described("a grid", header, records)};
}

}  // namespace cuboid::formats
