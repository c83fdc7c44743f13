#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/grid_collector.h"
#include "formats/base/messages.h"
#include "formats/delimited/delimited_layouts.h"

namespace cuboid::formats {
namespace {

using Column = Survey::Column;
using Columns = std::span<const Column>;

bool HoldsLabels(const Column& column) {
  return column.HasBelow(Content::kText) && !column.HasNumberBelow();
}

bool NamesValues(const Column& column) {
  return column.FirstIs(Content::kText) && !HoldsLabels(column);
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
bool AreIntegersAHeader(const DelimitedFile& text) {
  const Column& corner = text.survey().columns.front();
  const Columns rest = Columns(text.survey().columns).subspan(1);
  const bool named = std::ranges::any_of(rest, NamesValues);
  const bool fractions_below = std::ranges::any_of(text.survey().columns, [](const Column& column) {
    return column.HasBelow(Content::kFraction);
  });
  bool doubtful = false;
  if (corner.FirstIs(Content::kBlank)) {
    if (named || HoldsLabels(corner) || AreNumbered(rest)) return true;
    doubtful = !corner.HasBelow(Content::kFraction);
  } else if (corner.FirstIs(Content::kText)) {
    doubtful = named || corner.HasNumberBelow() ||
               (AreAscendingIntegers(rest) && (rest.size() > 1 || fractions_below));
  } else {
    doubtful = !rest.empty() && AreNumbered(text.survey().columns) && fractions_below;
  }
  if (!doubtful) return false;
  throw LineError(text.file(), text.survey().first_line,
                  "this line could be values, or column labels",
                  "say which: WITH (header = false) or WITH (header = true)");
}

bool GridHasHeader(const DelimitedFile& text) {
  const Options options = text.options();
  if (const std::optional<bool> header = options.Flag("header")) return *header;
  if (text.survey().short_header || options.HasAny({"columns"}) ||
      (options.FindText("row_labels") != nullptr && text.FirstAsNames().HasLabelOption())) {
    return true;
  }
  const Columns columns = text.survey().columns;
  const auto any = [&](auto test) { return std::ranges::any_of(columns, test); };
  const auto all = [&](auto test) { return std::ranges::all_of(columns, test); };
  // Quotes on this line alone mark it as text, whatever it looks like.
  if (all([](const Column& one) { return one.first_quoted || one.first.empty(); }) &&
      any([](const Column& one) { return one.first_quoted && one.unquoted_below; })) {
    return true;
  }
  if (any([](const Column& one) { return one.FirstIs(Content::kFraction); })) return false;
  if (any([](const Column& one) { return one.FirstIs(Content::kInteger); })) {
    return AreIntegersAHeader(text);
  }
  return any(NamesValues) || all([](const Column& one) { return one.FirstIs(Content::kText); });
}

// The first column, if it has no name or holds only text.
std::optional<int64_t> LikelyLabelColumn(const DelimitedFile& text) {
  const Column& first = text.survey().columns.front();
  const bool header = text.names().named();
  if (text.width() == 1) return std::nullopt;
  if (header && first.first.empty()) return 0;
  if (text.options().HasAny({"columns"})) return std::nullopt;
  const bool words = first.HasBelow(Content::kText) || (!header && first.FirstIs(Content::kText));
  return words && !first.HasNumberBelow() ? std::optional(0) : std::nullopt;
}

std::optional<Labels> ColumnLabels(const DelimitedFile& text, const std::vector<int64_t>& chosen) {
  std::vector<Column> columns;
  columns.reserve(chosen.size());
  for (const int64_t n : chosen) columns.push_back(text.survey().columns[n]);
  if (!text.names().named() || AreNumbered(columns)) return std::nullopt;
  for (const int64_t n : chosen) {
    text.CheckLabel(text.names().names()[n], text.survey().first_line, n);
  }
  return text.names().AsLabels(chosen);
}

struct Rows : GridBatch {
  int64_t first_blank = 0;  // the line of a row without any value
};

void ParseRows(const DelimitedFile& text, const GridColumns& grid, RecordReader& records,
               Rows& rows) {
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  rows.Clear();
  rows.first_blank = 0;
  while (records.Next()) {
    if (records.blank() && !records.malformed()) {
      if (grid.labels || std::ssize(records.fields()) < text.width()) continue;
      if (rows.first_blank == 0) rows.first_blank = records.line();
    }
    text.CheckWidth(records);
    rows.lines.push_back(records.line());
    if (grid.labels) rows.labels.Add(text.Label(records, *grid.labels));
    for (const int64_t n : grid.values)
      rows.values.push_back(text.Value(records, n).value_or(kNaN));
  }
}

void ReadRows(DelimitedFile& text, const GridColumns& grid, GridCollector& collector) {
  int64_t first_blank = 0;
  int64_t first_gap = 0;
  int64_t previous = 0;
  text.Scan<Rows>([&](RecordReader& records, Rows& rows) { ParseRows(text, grid, records, rows); },
                  [&](const Rows& rows) {
                    collector.Add(rows, text.file());
                    if (first_blank == 0) first_blank = rows.first_blank;
                    for (const int64_t line : rows.lines) {
                      if (first_gap == 0 && previous > 0 && line > previous + 1)
                        first_gap = previous + 1;
                      previous = line;
                    }
                  });
  const DataFile& file = text.file();
  if (first_blank > 0) {
    Warn(file, Format("rows of blanks, the first on line {}, are rows of NaN", first_blank));
  }
  if (first_gap > 0 && text.width() == 1) {
    Warn(file, Format("lines without a value, such as line {}, are left out", first_gap));
  }
  if (text.survey().trailing_delimiter && !text.names().named()) {
    Warn(file, "the last column is blank, and left out");
  }
}

// Of a file that continues `first`.
bool RepeatsHeader(const DelimitedFile& text, const DelimitedFile& first) {
  if (!first.names().named()) return false;
  if (text.options().Flag("header") == true) return true;
  return text.FirstAsNames().names() == first.names().names() || GridHasHeader(text);
}

}  // namespace

OpenedMatrix ReadGrid(DelimitedFile& first, DataFiles files) {
  first.options().AllowForMatrix(
      {"layout", "columns", "header", "delimiter", "decimal", "skip", "encoding"}, "a grid");
  first.SetHeader(GridHasHeader(first));
  const GridColumns grid = first.names().ChooseGrid(LikelyLabelColumn(first));
  MatrixHeader header{.shape = {0, std::ssize(grid.values)},
                      .col_labels = ColumnLabels(first, grid.values)};
  GridCollector collector(WholeOf(files));
  ReadRows(first, grid, collector);
  for (const DataFile& file : files.subspan(1)) {
    DelimitedFile text(file);
    text.SetHeader(RepeatsHeader(text, first));
    ReadRows(text, text.names().Counterpart(first.names(), grid), collector);
    text.WarnOfGuesses();
  }
  first.WarnOfGuesses();
  using enum GridCollector::RowLabels;
  return {
      .source = std::move(collector).Finish(std::move(header), grid.labels ? kAsWritten : kNone),
      .understood_as = first.Described("a grid") + first.names().Described(grid),
      .took_row_labels = first.names().HasLabelOption()};
}

}  // namespace cuboid::formats
