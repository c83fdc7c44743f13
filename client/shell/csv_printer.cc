#include <utility>

#include "client/shell/display.h"
#include "client/shell/printers.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

class CsvPrinter final : public ResultHandler {
 public:
  CsvPrinter(Output& output, bool for_terminal) : output_(output), for_terminal_(for_terminal) {}

  void OnTable(const Table& table) override {
    if (table.is_start) {
      fields_ = 0;
      for (const std::string& column : table.columns) WriteText(column);
      EndLine();
    }
    for (const std::vector<Value>& row : table.rows) {
      for (size_t n = 0; n < row.size(); ++n) {
        const std::optional<std::string> truth = TruthAt(table, row, n);
        truth ? WriteField(*truth) : WriteValue(row[n]);
      }
      EndLine();
    }
    output_.Flush();
  }

  void OnPlan(const Plan& plan) override {
    output_.Write(PrintableLines(plan.text));
    output_.Flush();
  }

  void OnMatrixStart(MatrixHeader header) override {
    header_ = std::move(header);
    fields_ = written_ = 0;
    if (header_.kind == Kind::kSparse) {
      output_.Write("row,col,value\n");
    } else if (header_.col_labels) {
      if (header_.row_labels) WriteField("");
      for (const Label& label : *header_.col_labels) WriteText(FormatLabel(label));
      EndLine();
    }
  }

  void OnDenseValues(std::span<const double> values) override {
    const int64_t cols = header_.shape.cols;
    for (const double value : values) {
      if (fields_ == 0 && header_.row_labels) WriteKey(header_.row_labels, written_ / cols);
      WriteField(FormatNumber(value));
      if (++written_ % cols == 0) EndLine();
    }
  }

  void OnSparseCell(int64_t row, int64_t col, double value) override {
    WriteKey(header_.row_labels, row);
    WriteKey(header_.col_labels, col);
    WriteField(FormatNumber(value));
    EndLine();
  }

  void OnMatrixEnd() override {
    if (header_.kind == Kind::kDense && header_.shape.cols == 0 && header_.row_labels) {
      for (int64_t row = 0; row < header_.shape.rows; ++row) {
        WriteKey(header_.row_labels, row);
        EndLine();
      }
    }
    output_.Flush();
  }

 private:
  void WriteField(std::string_view field) {
    if (fields_++ > 0) output_.Write(",");
    output_.Write(field);
  }

  void EndLine() {
    output_.Write("\n");
    fields_ = 0;
  }

  // An empty string is quoted, which tells it from NULL.
  void WriteText(const std::string& text) {
    std::string field = for_terminal_ ? Printable(text) : EscapeFormula(text);
    if (field.empty() || field.find_first_of(",\"\r\n") != std::string::npos) {
      std::string quoted = "\"";
      for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
      field = quoted + '"';
    }
    WriteField(field);
  }

  void WriteValue(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      WriteText(*text);
    } else if (const auto* integer = std::get_if<int64_t>(&value)) {
      WriteField(std::to_string(*integer));
    } else {
      const auto* number = std::get_if<double>(&value);
      WriteField(number != nullptr ? FormatNumber(*number) : "");
    }
  }

  // The label where the axis has labels, else the position.
  void WriteKey(const std::optional<std::vector<Label>>& labels, int64_t position) {
    WriteText(labels ? FormatLabel((*labels)[position]) : std::to_string(position));
  }

  Output& output_;
  bool for_terminal_;
  MatrixHeader header_;
  int64_t written_ = 0;  // cells of a dense matrix
  int64_t fields_ = 0;   // on this line
};

}  // namespace

std::unique_ptr<ResultHandler> MakeCsvPrinter(Output& output, bool for_terminal) {
  return std::make_unique<CsvPrinter>(output, for_terminal);
}

}  // namespace cuboid::client
