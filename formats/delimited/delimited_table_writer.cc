#include <algorithm>
#include <optional>

#include "core/base/string_format.h"
#include "core/data/conversion.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/delimited/delimited.h"
#include "formats/delimited/field_types.h"
#include "formats/delimited/field_writer.h"
#include "formats/delimited/survey.h"
#include "formats/io/text_writer.h"

namespace cuboid::formats {
namespace {

// Thread-safe.
class LineSpeller {
 public:
  LineSpeller(std::span<const Column> columns, const DataFile& file)
      : columns_(columns),
        fields_(file),
        style_{fields_.dialect().decimal, file.request->keeps_types} {}

  char decimal() const { return style_.decimal; }

  // Quotes mark a name that could be taken for a value, given the `first` rows.
  std::string Header(const Batch& first) const {
    std::string line;
    for (size_t n = 0; n < columns_.size(); ++n) {
      if (n > 0) fields_.Delimiter(line);
      if (IsNamedLikeValue(n, first)) {
        fields_.QuotedText(columns_[n].name, line);
      } else {
        fields_.Text(columns_[n].name, line);
      }
    }
    return line + '\n';
  }

  void operator()(const Batch& batch, std::string& text) const {
    for (int64_t row = 0; row < batch.rows; ++row) {
      // A bare blank would vanish between spaces, and so would a line of them.
      const bool quotes_null =
          fields_.dialect().delimiter == " " ||
          std::ranges::all_of(batch.columns, [&](const auto& one) { return one.IsNull(row); });
      for (size_t n = 0; n < columns_.size(); ++n) {
        if (n > 0) fields_.Delimiter(text);
        if (!batch.columns[n].IsNull(row)) {
          Value(batch.columns[n], row, columns_[n].type, text);
        } else if (quotes_null) {
          text += "\"\"";
        }
      }
      text += '\n';
    }
  }

 private:
  bool IsNamedLikeValue(size_t n, const Batch& first) const {
    const auto& [name, type] = columns_[n];
    if (Classify(name, decimal()) != Content::kText || ParseDatum(name, Column::Type::kDate))
      return true;
    if (type != Column::Type::kText || first.rows == 0) return false;
    const std::string pattern = PatternOf(name);
    for (int64_t row = 0; row < std::min<int64_t>(first.rows, kSampleRecords); ++row) {
      if (first.columns[n].IsNull(row)) continue;
      const std::string_view text = first.columns[n].texts[row];
      if (text == name || (!pattern.empty() && PatternOf(text) == pattern)) return true;
    }
    return false;
  }

  void Value(const ColumnVector& column, int64_t row, Column::Type type, std::string& text) const {
    if (type == Column::Type::kInteger) {
      AppendInteger(column.integers[row], text);
    } else if (type == Column::Type::kNumber) {
      AppendNumber(column.numbers[row], style_, text);
    } else if (type == Column::Type::kText) {
      fields_.Text(column.texts[row], text);
    } else {
      fields_.Text(TextOf(column.integers[row], type), text);
    }
  }

  std::span<const Column> columns_;
  FieldWriter fields_;
  NumberStyle style_;
};

// Watches for columns that would be read back with another type: text that all looks like numbers,
// say, or nothing but NULL.
class TypeWatch {
 public:
  TypeWatch(std::span<const Column> columns, char decimal)
      : columns_(columns), decimal_(decimal), texts_(columns.size()), filled_(columns.size()) {}

  void Note(const Batch& batch) {
    for (size_t n = 0; n < columns_.size(); ++n) {
      const ColumnVector& column = batch.columns[n];
      const bool is_text = columns_[n].type == Column::Type::kText;
      for (int64_t row = 0; row < batch.rows && !(is_text ? texts_[n].is_text() : filled_[n]);
           ++row) {
        if (column.IsNull(row)) continue;
        filled_[n] = true;
        if (is_text) texts_[n].AddText(column.texts[row], decimal_);
      }
    }
  }

  void Report(const DataFile& file) const {
    for (size_t n = 0; n < columns_.size(); ++n) {
      const auto& [name, type] = columns_[n];
      const Column::Type read = filled_[n] && type != Column::Type::kText ? type : texts_[n].type();
      if (read == type) continue;
      Warn(file, Format("column {} reads back as {}, unless it is declared {}", Excerpt(name),
                        NameOf(read), NameOf(type)));
    }
  }

 private:
  std::span<const Column> columns_;
  char decimal_;
  std::vector<TypeInference> texts_;
  std::vector<bool> filled_;
};

}  // namespace

void WriteDelimitedTable(TableSource& table, const DataFile& file) {
  const Options options(file);
  options.AllowOnly({"header", "delimiter", "decimal"}, "writing a table");
  const LineSpeller speller(table.columns(), file);
  TypeWatch watch(table.columns(), speller.decimal());
  std::optional<TextWriter<Batch>> out;
  const auto started = [&](const Batch& first) -> TextWriter<Batch>& {
    if (out) return *out;
    return out.emplace(file, options.Flag("header") != false ? speller.Header(first) : "", speller,
                       /*piece_items=*/1);
  };
  table.Scan([&](const Batch& batch) {
    file.request->cancellation();
    watch.Note(batch);
    if (batch.rows > 0) started(batch).Add({&batch, 1});
  });
  started({}).Finish();
  if (file.request->keeps_types) watch.Report(file);
}

}  // namespace cuboid::formats
