#include <algorithm>

#include "core/base/cancellation_poller.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/columns.h"
#include "formats/assemble/used_labels.h"
#include "formats/assemble/value_scan.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/delimited/delimited.h"
#include "formats/delimited/field_writer.h"
#include "formats/io/text_writer.h"

namespace cuboid::formats {
namespace {

class DelimitedWriter {
 public:
  DelimitedWriter(MatrixSource& matrix, const DataFile& file)
      : matrix_(&matrix), header_(&matrix.header()), file_(&file), fields_(file) {}

  void WriteGrid(std::optional<bool> with_header) const {
    const bool labelled = header_->row_labels || header_->col_labels;
    // Small integers alone would make the layout ambiguous.
    const NumberStyle style{.decimal = fields_.dialect().decimal, .always_fraction = true};
    TextWriter<Cell> out(*file_, with_header.value_or(labelled) ? ColumnLabels() : "",
                         [&](const Cell& cell, std::string& text) {
                           if (cell.col == 0 && header_->row_labels)
                             Id(header_->row_labels, cell.row, text);
                           if (cell.col > 0 || header_->row_labels) fields_.Delimiter(text);
                           AppendNumber(cell.value, style, text);
                           if (cell.col + 1 == header_->shape.cols) text += '\n';
                         });
    ScanAsCells(*matrix_, Order::kRowMajor, *file_,
                [&](std::span<const Cell> cells) { out.Add(cells); });
    out.Finish();
    if (with_header == false && header_->col_labels) {
      Warn(*file_, "without a header, the column labels are dropped");
    }
    if (header_->shape.empty()) {
      Warn(*file_, Format("a grid without cells does not record the shape {}",
                          FormatShape(header_->shape)));
    }
  }

  void WriteTriplets(bool with_header) const {
    const Dialect& dialect = fields_.dialect();
    TextWriter<Cell> out(*file_,
                         with_header ? Format("row{0}col{0}value\n", dialect.delimiter) : "",
                         [&](const Cell& cell, std::string& text) {
                           Id(header_->row_labels, cell.row, text);
                           fields_.Delimiter(text);
                           Id(header_->col_labels, cell.col, text);
                           fields_.Delimiter(text);
                           AppendNumber(cell.value, {.decimal = dialect.decimal}, text);
                           text += '\n';
                         });
    UsedLabels rows(header_->row_labels, &Cell::row);
    UsedLabels cols(header_->col_labels, &Cell::col);
    ScanAsCells(*matrix_, Order::kRowMajor, *file_, [&](std::span<const Cell> cells) {
      rows.Note(cells);
      cols.Note(cells);
      out.Add(cells);
    });
    out.Finish();

    if (!header_->row_labels && !header_->col_labels) {
      Warn(*file_, Format("the shape is dropped, and positions read back as labels; read the "
                          "file WITH (index_base = 0, shape = '{}x{}') to restore both",
                          header_->shape.rows, header_->shape.cols));
      return;
    }
    WarnOfAxis("row", header_->row_labels.has_value(), rows);
    WarnOfAxis("column", header_->col_labels.has_value(), cols);
  }

  void WarnOfChangedLabels(const std::optional<Labels>& labels) const {
    if (!labels || !labels->are_strings() || labels->size() == 0) return;
    const auto is_integer = [](const std::string& one) {
      return ParsePlainInteger(one).has_value();
    };
    const auto is_unfit = [](const std::string& one) {
      return one.empty() || one.find('\0') != std::string::npos;
    };
    if (std::ranges::all_of(labels->strings(), is_integer)) {
      Warn(*file_, "string labels that all look like integers read back as integers");
    } else if (std::ranges::any_of(labels->strings(), is_unfit)) {
      Warn(*file_, "a label that is empty or holds a zero byte cannot be read back from text");
    }
  }

 private:
  // Labels are always quoted here, which is how the reader tells 10 and 20 from values, and from
  // the positions that stand above columns without labels.
  std::string ColumnLabels() const {
    std::string text = header_->row_labels && fields_.dialect().delimiter == " " ? "\"\"" : "";
    const std::optional<Labels>& labels = header_->col_labels;
    CancellationPoller poller(file_->request->cancellation);
    for (int64_t j = 0; j < header_->shape.cols; ++j) {
      poller.Step();
      if (j > 0 || header_->row_labels) fields_.Delimiter(text);
      if (labels) {
        fields_.QuotedText(labels->are_strings() ? labels->strings()[j] : Spelled((*labels)[j]),
                           text);
      } else {
        AppendInteger(j, text);
      }
    }
    return text + '\n';
  }

  void Id(const std::optional<Labels>& labels, int64_t position, std::string& text) const {
    if (labels && labels->are_strings()) {
      fields_.Text(labels->strings()[position], text);
    } else {
      AppendInteger(labels ? labels->integers()[position] : position, text);
    }
  }

  void WarnOfAxis(std::string_view axis, bool labelled, const UsedLabels& labels) const {
    if (!labelled) {
      Warn(*file_, Format("{0} positions read back as labels, without the empty {0}s", axis));
    }
    if (const int64_t unused = labels.unused(); unused > 0) {
      Warn(*file_, Format("triplets leave out {} without a stored cell", Counted(unused, axis)));
    }
    if (!labels.sorted()) Warn(*file_, Format("the {} labels read back sorted", axis));
  }

  MatrixSource* matrix_;
  const MatrixHeader* header_;
  const DataFile* file_;
  FieldWriter fields_;
};

}  // namespace

void WriteDelimited(MatrixSource& matrix, const DataFile& file) {
  const Options options(file);
  options.AllowOnly({"layout", "header", "delimiter", "decimal", "type"}, "writing delimited text");
  const MatrixHeader& header = matrix.header();
  const DelimitedWriter writer(matrix, file);
  if (LayoutToWrite(header, file) == Layout::kGrid) {
    writer.WriteGrid(options.Flag("header"));
  } else {
    writer.WriteTriplets(options.Flag("header").value_or(true));
  }
  writer.WarnOfChangedLabels(header.row_labels);
  writer.WarnOfChangedLabels(header.col_labels);
  WarnOfDroppedType(file, header);
}

}  // namespace cuboid::formats
