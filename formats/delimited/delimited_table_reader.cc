#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/cancellation_poller.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/table_builder.h"
#include "formats/base/exact_integers.h"
#include "formats/base/messages.h"
#include "formats/base/words.h"
#include "formats/delimited/delimited.h"
#include "formats/delimited/delimited_file.h"

namespace cuboid::formats {
namespace {

bool TableHasHeader(const DelimitedFile& text) {
  if (const std::optional<bool> header = text.options().Flag("header")) return *header;
  const auto starts_with_number = [](const Survey::Column& column) {
    return column.FirstIs(Content::kInteger) || column.FirstIs(Content::kFraction);
  };
  const Survey& survey = text.survey();
  return survey.short_header || text.options().HasAny({"columns"}) ||
         std::ranges::any_of(survey.columns, &Survey::Column::NamesNumbers) ||
         (survey.dialect.delimiter != "::" &&
          std::ranges::none_of(survey.columns, starts_with_number));
}

// As text, until all of a column has been seen.
void ReadRows(DelimitedFile& text, std::span<const int64_t> chosen, TableBuilder& table) {
  text.Scan<std::vector<Row>>(
      [&](RecordReader& records, std::vector<Row>& rows) {
        rows.clear();
        while (records.Next()) {
          if (records.blank() && !records.malformed()) continue;
          text.CheckWidth(records);
          Row& row = rows.emplace_back(chosen.size());
          for (size_t n = 0; n < chosen.size(); ++n) {
            if (records.fields()[chosen[n]].text.empty()) continue;
            row[n] = std::string(text.Label(records, chosen[n]));
          }
        }
      },
      [&](std::vector<Row>& rows) {
        for (Row& row : rows) table.Add(std::move(row));
      });
  text.WarnOfGuesses();
}

Column::Type TypeOf(std::string_view text, char decimal) {
  if (ParsePlainInteger(text)) return Column::Type::kInteger;
  if (!ParseNumber(text, decimal)) return Column::Type::kText;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const bool is_id = (digits > 1 && text[0] == '0') || (digits == text.size() && digits > 18);
  return is_id ? Column::Type::kText : Column::Type::kNumber;
}

// Null if it is missing, were it among numbers.
const std::string* StatedText(const Datum& datum) {
  const auto* text = std::get_if<std::string>(&datum);
  return text != nullptr && !IsMissing(Trimmed(*text)) ? text : nullptr;
}

// Gives a column of text the narrowest type that loses nothing. Among other words, NA stays a word.
void Narrow(Table& table, size_t column, char decimal, const DataFile& whole) {
  CancellationPoller poller(whole.request->cancellation);
  Column::Type type = Column::Type::kInteger;
  for (const Row& row : table.rows) {
    poller.Step();
    const std::string* text = StatedText(row[column]);
    const Column::Type own = text != nullptr ? TypeOf(*text, decimal) : type;
    if (own == Column::Type::kText) return;
    if (own == Column::Type::kNumber) type = own;
  }
  table.columns[column].type = type;
  const auto parse = [&](const std::string& text) -> Datum {
    if (type == Column::Type::kInteger) return *ParseInteger(text);
    const double number = *ParseNumber(text, decimal);
    if (IsRoundedInteger(text, number))
      throw RoundedInteger(whole, text, 0, Excerpt(table.columns[column].name));
    return std::isnan(number) ? Datum() : number;
  };
  for (Row& row : table.rows) {
    poller.Step();
    const std::string* text = StatedText(row[column]);
    row[column] = text != nullptr ? parse(*text) : Datum();
  }
}

}  // namespace

OpenedTable ReadDelimitedTable(DataFiles files) {
  DelimitedFile first(files.front());
  first.options().AllowOnly({"columns", "header", "delimiter", "decimal", "skip", "encoding"},
                            "a table");
  first.SetHeader(TableHasHeader(first));
  const GridColumns chosen{.values = first.names().ChooseListed()};
  std::vector<Column> columns;
  for (const int64_t n : chosen.values) {
    const std::string name = first.names().named() ? first.names().names()[n] : "";
    if (!name.empty()) first.CheckLabel(name, first.survey().first_line, n);
    columns.push_back({name.empty() ? Format("column{}", n) : name, Column::Type::kText});
  }

  TableBuilder builder(WholeOf(files), std::move(columns));
  ReadRows(first, chosen.values, builder);
  char decimal = first.decimal();
  for (const DataFile& file : files.subspan(1)) {
    DelimitedFile text(file);
    text.SetHeader(first.names().named() &&
                   (text.FirstAsNames().names() == first.names().names() || TableHasHeader(text)));
    ReadRows(text, text.names().Counterpart(first.names(), chosen).values, builder);
    if (text.decimal() == ',') decimal = ',';
  }
  Table table = std::move(builder).Finish();
  for (size_t n = 0; n < table.columns.size(); ++n) Narrow(table, n, decimal, WholeOf(files));
  return {std::move(table), first.Described("text")};
}

}  // namespace cuboid::formats
