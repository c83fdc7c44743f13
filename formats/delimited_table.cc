#include <algorithm>
#include <utility>

#include "core/format.h"
#include "core/overloaded.h"
#include "core/text.h"
#include "formats/delimited.h"
#include "formats/delimited_file.h"
#include "formats/encoding.h"
#include "formats/messages.h"
#include "formats/numbers.h"
#include "formats/text_writer.h"

namespace cuboid::formats {
namespace {

constexpr int64_t kMostTableBytes = int64_t{1} << 29;

bool DetectHeader(const DelimitedFile& text) {
  if (const std::optional<bool> header = text.options().Flag("header")) return *header;
  const auto names_numbers = [](const DelimitedFile::Column& column) {
    return column.first_content == Content::kText && column.HasNumberBelow() &&
           !column.HasBelow(Content::kText);
  };
  const auto is_number = [](const DelimitedFile::Column& column) {
    return column.first_content == Content::kInteger || column.first_content == Content::kFraction;
  };
  return std::ranges::any_of(text.columns(), names_numbers) ||
         (text.dialect().delimiter != "::" && std::ranges::none_of(text.columns(), is_number));
}

Column::Type TypeOf(std::string_view text, char decimal) {
  if (ParsePlainInteger(text)) return Column::Type::kInteger;
  if (!ParseNumber(text, decimal)) return Column::Type::kText;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const bool is_id = (digits > 1 && text[0] == '0') || (digits == text.size() && digits > 18);
  return is_id ? Column::Type::kText : Column::Type::kNumber;
}

// Gives a column of text the narrowest type that loses nothing.
void Narrow(Table& table, size_t column, char decimal) {
  Column::Type type = Column::Type::kInteger;
  for (const Row& row : table.rows) {
    const auto* text = std::get_if<std::string>(&row[column]);
    const Column::Type own = text != nullptr ? TypeOf(*text, decimal) : type;
    if (own == Column::Type::kText) return;
    if (own == Column::Type::kNumber) type = own;
  }
  table.columns[column].type = type;
  for (Row& row : table.rows) {
    const auto* text = std::get_if<std::string>(&row[column]);
    if (text == nullptr) continue;
    row[column] = type == Column::Type::kInteger ? Datum(*ParseInteger(*text))
                                                 : Datum(*ParseNumber(*text, decimal));
  }
}

}  // namespace

Table ReadDelimitedTable(const MatrixFile& file) {
  Options(file).AllowOnly({"header", "delimiter", "decimal", "skip", "encoding"}, "a table");
  const DelimitedFile text(file);
  const bool header = DetectHeader(text);
  Table table;
  for (const DelimitedFile::Column& column : text.columns()) {
    const bool named = header && !column.first.empty();
    table.columns.push_back(
        {named ? column.first : Format("column{}", table.columns.size()), Column::Type::kText});
  }
  int64_t bytes = 0;
  RecordReader records = text.Body(header);
  while (records.Next()) {
    if (records.blank()) continue;
    text.CheckWidth(records);
    Row& row = table.rows.emplace_back(text.width());
    for (int64_t n = 0; n < text.width(); ++n) {
      const std::string_view field = records.fields()[n].text;
      bytes += std::ssize(field) + sizeof(Datum);
      if (field.empty()) continue;
      text.CheckLabel(field, records.line(), n);
      row[n] = std::string(UnescapeFormula(field));
    }
    if (bytes > kMostTableBytes) throw FileError(file, "a table may take 512 MiB of memory");
  }
  for (size_t n = 0; n < table.columns.size(); ++n) Narrow(table, n, text.dialect().decimal);
  return table;
}

void WriteDelimitedTable(TableSource& table, const MatrixFile& file, const char* usual_delimiter) {
  const Options options(file);
  options.AllowOnly({"header", "delimiter", "decimal"}, "writing a table");
  const std::string delimiter = DelimiterOption(file).value_or(usual_delimiter);
  const NumberStyle style{.decimal = DecimalOption(file).value_or('.')};
  const std::string special = delimiter + ",;:| \t\r\n\"#%";
  TextWriter out(file);
  const auto write_text = [&](const std::string& text) {
    const std::string field = EscapeFormula(text);
    if (!field.empty() && field.find_first_of(special) == std::string::npos) return out.Text(field);
    std::string quoted = "\"";
    for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
    out.Text(quoted + '"');
  };
  const auto write_row = [&](const Row& row) {
    for (const Datum& datum : row) {
      if (&datum != row.data()) out.Text(delimiter);
      std::visit(Overloaded{[](std::monostate) {}, [&](double value) { out.Number(value, style); },
                            [&](int64_t value) { out.Integer(value); }, write_text},
                 datum);
    }
    out.Text("\n");
  };
  Row names;
  for (const Column& column : table.columns()) names.emplace_back(column.name);
  if (options.Flag("header") != false) write_row(names);
  table.ScanRows(write_row);
  out.Finish();
}

}  // namespace cuboid::formats
