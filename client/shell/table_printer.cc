#include <algorithm>
#include <cmath>
#include <utility>

#include "client/shell/display.h"
#include "client/shell/grid.h"
#include "client/shell/printers.h"
#include "core/base/check.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

// Where no terminal tells how many fit.
constexpr int64_t kColumnsAtEachEnd = 5;

std::string Rounded(double number) {
  const bool in_full =
      !std::isfinite(number) || (number == std::trunc(number) && std::abs(number) < 1e16);
  return in_full ? FormatNumber(number) : Format("{:.6g}", number);
}

std::string Shown(const Value& value) {
  return std::visit(Overloaded{[](std::monostate) -> std::string { return "NULL"; },
                               [](double number) { return Rounded(number); },
                               [](const std::string& text) { return Printable(text); },
                               [](int64_t integer) { return std::to_string(integer); }},
                    value);
}

// A row or a column of the display.
struct Line {
  std::optional<int64_t> index;  // among those that were sent; none for the gap
  std::string heading;
};

std::vector<Line> LinesOf(int64_t length, int64_t sent, int64_t at_each_end,
                          const std::optional<std::vector<Label>>& labels) {
  std::vector<Line> lines;
  const auto add = [&](int64_t index, int64_t position) {
    lines.push_back(
        {index, labels ? Printable(FormatLabel((*labels)[index])) : std::to_string(position)});
  };
  const bool cut = length > 2 * at_each_end;
  for (int64_t i = 0; i < (cut ? at_each_end : length); ++i) add(i, i);
  if (!cut) return lines;
  lines.push_back({std::nullopt, kGap});
  for (int64_t back = at_each_end; back > 0; --back) add(sent - back, length - back);
  return lines;
}

class TablePrinter final : public ResultHandler {
 public:
  TablePrinter(Output& output, std::function<Screen()> screen)
      : output_(output), screen_(std::move(screen)) {}

  void OnTable(const Table& table) override {
    if (table.is_start) {
      columns_.clear();
      for (const std::string& name : table.columns) columns_.push_back({{Printable(name)}});
      rows_ = 0;
      cut_ = false;
    }
    rows_ += table.skipped_rows + std::ssize(table.rows);
    cut_ = cut_ || table.skipped_rows > 0;
    for (size_t j = 0; j < columns_.size(); ++j) {
      if (table.skipped_rows > 0) columns_[j].cells.emplace_back(kGap);
      for (const std::vector<Value>& row : table.rows) {
        const std::optional<std::string> truth = TruthAt(table, row, j);
        columns_[j].cells.push_back(truth.value_or(Shown(row[j])));
        columns_[j].numeric &= !truth && !std::holds_alternative<std::string>(row[j]);
      }
    }
    if (!table.is_end) return;
    const Screen screen = screen_();
    const int64_t all_columns = std::ssize(columns_);
    const bool narrowed = FitGrid(columns_, 0, screen) > 0;
    output_.Write(FormatGrid(columns_, screen));
    if (cut_ || narrowed) {
      const std::string size =
          Counted(rows_, "row") + (narrowed ? " of " + Counted(all_columns, "column") : "");
      output_.Write(screen.Styled(size + "; --format csv or COPY gives them all", kFaint) + '\n');
    }
    output_.Flush();
  }

  void OnPlan(const Plan& plan) override {
    output_.Write(PrintableLines(plan.text));
    output_.Flush();
  }

  void OnMatrixStart(MatrixHeader header) override {
    header_ = std::move(header);
    values_.clear();
  }

  void OnDenseValues(std::span<const double> values) override {
    values_.insert(values_.end(), values.begin(), values.end());
  }

  void OnSparseCell(int64_t /*row*/, int64_t /*col*/, double /*value*/) override {
    CheckFailed("corners come as dense values");
  }

  void OnMatrixEnd() override {
    if (!header_.shape.empty()) WriteCorners();
    output_.Write(
        Format("{} {} {}", FormatShape(header_.shape), NameOf(header_.kind), NameOf(header_.type)));
    if (header_.kind == Kind::kSparse)
      output_.Write(", " + Counted(header_.stored_cells, "stored cell"));
    output_.Write("\n");
    output_.Flush();
  }

 private:
  void WriteCorners() {
    const auto rows =
        LinesOf(header_.shape.rows, header_.sent.rows, kTableCornerSize, header_.row_labels);
    const Screen screen = screen_();
    const auto cols =
        LinesOf(header_.shape.cols, header_.sent.cols,
                screen.columns > 0 ? kTableCornerSize : kColumnsAtEachEnd, header_.col_labels);
    std::vector<GridColumn> columns = {{.cells = {""}, .numeric = false}};
    for (const Line& row : rows) columns[0].cells.push_back(row.heading);
    for (const Line& col : cols) {
      GridColumn& column = columns.emplace_back();
      column.cells.push_back(col.heading);
      for (const Line& row : rows) {
        column.cells.push_back(row.index && col.index
                                   ? Rounded(values_[*row.index * header_.sent.cols + *col.index])
                                   : kGap);
      }
    }
    FitGrid(columns, 1, screen);
    output_.Write(FormatGrid(columns, screen));
  }

  Output& output_;
  std::function<Screen()> screen_;
  MatrixHeader header_;
  std::vector<double> values_;
  // The table so far.
  std::vector<GridColumn> columns_;
  int64_t rows_ = 0;
  bool cut_ = false;
};

}  // namespace

std::unique_ptr<ResultHandler> MakeTablePrinter(Output& output, std::function<Screen()> screen) {
  return std::make_unique<TablePrinter>(output, std::move(screen));
}

}  // namespace cuboid::client
