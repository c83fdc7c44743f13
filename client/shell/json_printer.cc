#include <algorithm>
#include <cmath>
#include <utility>

#include "client/shell/display.h"
#include "client/shell/printers.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

// The most cells, or empty rows, that are spelled out without having been sent.
constexpr double kMaxExpandedCells = 1e9;

// Also those that JSON would let through: DEL, and U+0080 to U+009F.
std::string EscapeControls(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool two_bytes =
        text[i] == '\xc2' && i + 1 < text.size() && static_cast<uint8_t>(text[i + 1]) < 0xa0;
    if (two_bytes) ++i;
    const auto byte = static_cast<uint8_t>(text[i]);
    if (two_bytes || byte < 0x20 || byte == 0x7f) {
      escaped += Format("\\u{:04x}", byte);
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

std::string Json(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return EscapeControls(quoted + '"');
}

std::string Json(double number) {
  return std::isfinite(number) ? FormatNumber(number) : '"' + FormatNumber(number) + '"';
}

std::string Json(int64_t integer) { return std::to_string(integer); }
std::string Json(std::monostate) { return "null"; }

template <typename... Types>
std::string Json(const std::variant<Types...>& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

class JsonPrinter final : public ResultHandler {
 public:
  explicit JsonPrinter(Output& output) : output_(output) {}

  void OnTable(const Table& table) override {
    if (table.is_start) {
      output_.Write(R"({"columns": )");
      Write(table.columns);
      output_.Write(R"(, "rows": [)");
      written_ = 0;
    }
    for (const std::vector<Value>& row : table.rows) {
      output_.Write(written_++ > 0 ? ", [" : "[");
      for (size_t n = 0; n < row.size(); ++n) {
        if (n > 0) output_.Write(", ");
        output_.Write(TruthAt(table, row, n).value_or(Json(row[n])));
      }
      output_.Write("]");
    }
    if (table.is_end) output_.Write("]}\n");
    output_.Flush();
  }

  void OnPlan(const Plan& plan) override {
    output_.Write(EscapeControls(plan.json) + '\n');
    output_.Flush();
  }

  void OnMatrixStart(MatrixHeader header) override {
    const Shape shape = header.shape;
    if ((header.kind == Kind::kSparse || shape.empty()) &&
        std::max(shape.area(), static_cast<double>(shape.rows)) > kMaxExpandedCells) {
      throw Error(ErrorCode::kLimit,
                  Format("this {} matrix is too large for JSON, which spells out every zero",
                         FormatShape(shape)),
                  "select a part of it, use --format csv, or COPY it to a file");
    }
    header_ = std::move(header);
    written_ = 0;
    output_.Write(Format(R"({{"shape": [{}, {}], "values": [)", shape.rows, shape.cols));
  }

  void OnDenseValues(std::span<const double> values) override {
    for (const double value : values) WriteCell(Json(value));
  }

  void OnSparseCell(int64_t row, int64_t col, double value) override {
    WriteZerosUpTo(row * header_.shape.cols + col);
    WriteCell(Json(value));
  }

  void OnMatrixEnd() override {
    const auto [rows, cols] = header_.shape;
    WriteZerosUpTo(rows * cols);
    for (int64_t row = 0; cols == 0 && row < rows; ++row) output_.Write(row > 0 ? ", []" : "[]");
    output_.Write(R"(], "row_labels": )");
    Write(header_.row_labels);
    output_.Write(R"(, "col_labels": )");
    Write(header_.col_labels);
    output_.Write("}\n");
    output_.Flush();
  }

 private:
  void Write(const auto& scalar) { output_.Write(Json(scalar)); }

  template <typename T>
  void Write(const std::vector<T>& list) {
    output_.Write("[");
    for (size_t i = 0; i < list.size(); ++i) {
      if (i > 0) output_.Write(", ");
      Write(list[i]);
    }
    output_.Write("]");
  }

  template <typename T>
  void Write(const std::optional<T>& value) {
    value ? Write(*value) : Write(std::monostate());
  }

  void WriteCell(std::string_view json) {
    const int64_t col = written_ % header_.shape.cols;
    if (written_++ > 0) output_.Write(", ");
    if (col == 0) output_.Write("[");
    output_.Write(json);
    if (col + 1 == header_.shape.cols) output_.Write("]");
  }

  void WriteZerosUpTo(int64_t cell) {
    while (written_ < cell) WriteCell("0");
  }

  Output& output_;
  MatrixHeader header_;
  int64_t written_ = 0;  // cells of a matrix, or rows of a table
};

}  // namespace

std::unique_ptr<ResultHandler> MakeJsonPrinter(Output& output) {
  return std::make_unique<JsonPrinter>(output);
}

}  // namespace cuboid::client
