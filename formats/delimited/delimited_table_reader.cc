#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "formats/assemble/batch_builder.h"
#include "formats/assemble/table_columns.h"
#include "formats/base/exact_integers.h"
#include "formats/base/messages.h"
#include "formats/base/words.h"
#include "formats/delimited/delimited.h"
#include "formats/delimited/delimited_file.h"
#include "formats/delimited/field_types.h"
#include "formats/delimited/table_header.h"

namespace cuboid::formats {
namespace {

// Whether `""` is NULL, because the file has no other way to write that, or never uses it.
bool QuotesNull(const Survey& survey) {
  return survey.dialect.delimiter == " " ||
         std::ranges::all_of(survey.columns, [](const Survey::Column& column) {
           return column.first_quoted && !column.unquoted_below;
         });
}

// What a column's values have shown so far.
struct Findings {
  TypeInference types;
  std::string first_text;  // "'abc' on line 7"
};

// One of a table's files.
class TablePart {
 public:
  TablePart(DelimitedFile text, std::vector<int64_t> places)
      : text_(std::move(text)), places_(std::move(places)), quotes_null_(QuotesNull(survey())) {}

  const DelimitedFile& text() const { return text_; }

  void Infer(char decimal, std::vector<Findings>& columns) {
    const std::vector<Findings> before = columns;
    text_.Scan<std::vector<Findings>>(
        [&](RecordReader& records, std::vector<Findings>& found) {
          found = before;
          while (NextRow(records)) {
            for (size_t n = 0; n < found.size(); ++n) {
              auto& [types, first_text] = found[n];
              if (types.is_text()) continue;
              const Field& field = records.fields()[places_[n]];
              types.Add(field, decimal);
              if (types.is_text())
                first_text = Format("{} on line {}", Excerpt(field.text), records.line());
            }
          }
        },
        [&](std::vector<Findings>& found) {
          for (size_t n = 0; n < found.size(); ++n) {
            if (!columns[n].types.is_text()) columns[n].first_text = found[n].first_text;
            columns[n].types.Merge(found[n].types);
          }
        });
  }

  void Scan(std::span<const Column> columns, char decimal, const BatchSink& consume) {
    decimal_ = decimal;
    text_.Scan<BatchBuilder>(
        [&](RecordReader& records, BatchBuilder& out) {
          out.Start(columns);
          int64_t rows = 0;
          for (; NextRow(records); ++rows) {
            for (size_t n = 0; n < columns.size(); ++n) Parse(records, n, columns[n], out);
          }
          out.Finish(rows);
        },
        [&](BatchBuilder& out) { consume(out.batch()); });
    text_.WarnOfGuesses();
  }

 private:
  const Survey& survey() const { return text_.survey(); }

  // A spreadsheet's empty rows are passed over. Quotes show that one is meant.
  bool NextRow(RecordReader& records) const {
    while (records.Next()) {
      if (records.fields().front().text.empty() && records.blank() && !records.malformed() &&
          (std::ssize(records.fields()) != text_.width() ||
           std::ranges::none_of(records.fields(), &Field::quoted)))
        continue;
      text_.CheckWidth(records);
      return true;
    }
    return false;
  }

  bool IsNullText(const RecordReader& record, const Field& field) const {
    return field.text.empty() &&
           (!field.quoted || quotes_null_ ||
            (record.blank() && std::ranges::all_of(record.fields(), &Field::quoted)));
  }

  void Parse(const RecordReader& record, size_t n, const Column& column, BatchBuilder& out) const {
    const Field& field = record.fields()[places_[n]];
    if (column.type == Column::Type::kInteger) {
      if (const std::optional<int64_t> integer = ShortInteger(field)) {
        out.Add(n, *integer);
        return;
      }
    } else if (column.type == Column::Type::kNumber) {
      double number = 0;
      if (!field.text.empty() &&
          ParseLeadingNumber(field.text, decimal_, number) == field.text.size() &&
          std::abs(number) < kExactIntegers) {
        out.Add(n, number);
        return;
      }
    } else if (column.type == Column::Type::kText) {
      if (IsNullText(record, field)) {
        out.AddNull(n);
      } else {
        out.Add(n, field.text.empty() ? field.text : text_.Label(record, places_[n]));
      }
      return;
    }
    ParseOdd(Trimmed(field.text), record.line(), n, column, out);
  }

  void ParseOdd(std::string_view text, int64_t line, size_t n, const Column& column,
                BatchBuilder& out) const {
    if (IsMissing(text)) {
      out.AddNull(n);
      return;
    }
    if (column.type == Column::Type::kNumber) {
      const std::optional<double> number = ParseNumber(text, decimal_);
      if (!number) throw Misfit(text, line, column);
      if (IsRoundedInteger(text, *number))
        throw RoundedInteger(text_.file(), text, line, Excerpt(column.name));
      std::isnan(*number) ? out.AddNull(n) : out.Add(n, *number);
      return;
    }
    // pandas writes 3.0 in a column of integers that has blanks.
    const size_t last = text.find_last_not_of('0');
    const bool has_point = column.type == Column::Type::kInteger && last + 2 == text.size() &&
                           last != std::string_view::npos && text[last] == decimal_;
    const std::optional<Datum> value =
        ParseDatum(has_point ? text.substr(0, last) : text, column.type);
    if (!value) throw Misfit(text, line, column);
    out.Add(n, std::get<int64_t>(*value));
  }

  Error Misfit(std::string_view text, int64_t line, const Column& column) const {
    std::string hint;
    if (line == survey().first_line) {
      hint = "if this line names the columns, read the file WITH (header = true)";
    } else if (column.type == Column::Type::kDate || column.type == Column::Type::kTimestamp) {
      hint = "a date is written 2024-01-31, and a timestamp 2024-01-31 23:59:00";
    } else if (ParseNumber(text, decimal_ == '.' ? ',' : '.') && !ParseNumber(text, decimal_)) {
      hint = "the option decimal names the decimal mark; thousands separators must be removed";
    }
    return LineError(text_.file(), line,
                     Format("in column {}, {} is no {}", Excerpt(column.name), Excerpt(text),
                            NameOf(column.type)),
                     hint);
  }

  DelimitedFile text_;
  std::vector<int64_t> places_;  // of the table's columns
  bool quotes_null_;
  char decimal_ = '.';
};

// A pass of its own over the files, since the last line can change a type. Returns a remark on the
// first column that has numbers or timestamps, and yet is text.
std::string InferTypes(std::span<TablePart> parts, char decimal, TableColumns& table) {
  std::vector<Findings> found(table.columns.size());
  for (size_t n = 0; n < found.size(); ++n) {
    if (table.typed[n]) found[n].types.Stop();
  }
  for (TablePart& part : parts) {
    if (!std::ranges::all_of(found, &TypeInference::is_text, &Findings::types))
      part.Infer(decimal, found);
  }
  std::string remark;
  for (size_t n = 0; n < found.size(); ++n) {
    if (table.typed[n]) continue;
    table.columns[n].type = found[n].types.type();
    if (!remark.empty() || found[n].first_text.empty()) continue;
    const Survey::Column& sample = parts.front().text().survey().columns[table.places[n]];
    const bool has_times = sample.pattern_below == kTimePattern;
    if (!has_times && !sample.HasNumberBelow()) continue;
    remark =
        Format("; {} is text because of {}{}", Excerpt(table.columns[n].name), found[n].first_text,
               has_times ? ", unless the option types makes it a timestamp" : "");
  }
  return remark;
}

}  // namespace

OpenedTable OpenDelimitedTable(DataFiles files, std::span<const Column> declared) {
  DelimitedFile first(files.front(), ReadAs::kTable);
  first.options().AllowOnly(
      {"columns", "types", "header", "delimiter", "decimal", "skip", "encoding"}, "a table");
  first.SetHeader(TableHasHeader(first, declared));
  const ColumnNames& names = first.names();
  TableColumns table = ChooseTableColumns(first.file(), names, names.ChooseListed(), declared);
  for (size_t n = 0; n < table.columns.size(); ++n)
    first.CheckLabel(table.columns[n].name, first.survey().first_line, table.places[n]);

  std::vector<TablePart> parts{{first, table.places}};
  parts.reserve(files.size());
  char decimal = first.decimal();
  for (const DataFile& file : files.subspan(1)) {
    DelimitedFile text(file, ReadAs::kTable);
    text.SetHeader(names.named() && (text.FirstAsNames().names() == names.names() ||
                                     TableHasHeader(text, declared)));
    if (text.decimal() == ',') decimal = ',';
    parts.emplace_back(text, text.names().Counterpart(names, {.values = table.places}).values);
  }
  const std::string remark = InferTypes(parts, decimal, table);
  return {table.columns, [columns = table.columns, parts = std::move(parts), decimal,
                          remark](const BatchSink& consume) mutable {
            for (TablePart& part : parts) part.Scan(columns, decimal, consume);
            return parts.front().text().Described("text") + remark;
          }};
}

}  // namespace cuboid::formats
