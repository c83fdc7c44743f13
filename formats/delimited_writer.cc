#include <algorithm>
#include <vector>

#include "core/format.h"
#include "core/text.h"
#include "formats/delimited.h"
#include "formats/dialect.h"
#include "formats/messages.h"
#include "formats/options.h"
#include "formats/text_writer.h"
#include "formats/value_scan.h"

namespace cuboid::formats {
namespace {

bool IsSorted(const Labels& labels) {
  return labels.are_strings() ? std::ranges::is_sorted(labels.strings())
                              : std::ranges::is_sorted(labels.integers());
}

bool AreStringsOfIntegers(const std::optional<Labels>& labels) {
  return labels && labels->are_strings() && labels->size() > 0 &&
         std::ranges::all_of(labels->strings(), [](const std::string& label) {
           return ParsePlainInteger(label).has_value();
         });
}

class DelimitedWriter {
 public:
  DelimitedWriter(MatrixSource& matrix, const MatrixFile& file, const Dialect& dialect)
      : matrix_(&matrix),
        header_(&matrix.header()),
        file_(&file),
        dialect_(dialect),
        // Whatever could be taken for a delimiter, or for a comment, when the file is read.
        special_(dialect.delimiter + ",;:| \t\r\n\"#%"),
        out_(file) {}

  void WriteGrid(std::optional<bool> with_header) {
    const bool labelled = header_->row_labels || header_->col_labels;
    if (with_header.value_or(labelled)) WriteColumnLabels();
    // Small integers alone would make the layout ambiguous.
    const NumberStyle style{.decimal = dialect_.decimal, .always_fraction = true};
    ForEachDenseCell([&](const Cell& cell) {
      if (cell.col == 0 && header_->row_labels) WriteId(header_->row_labels, cell.row);
      if (cell.col > 0 || header_->row_labels) out_.Text(dialect_.delimiter);
      out_.Number(cell.value, style);
      if (cell.col + 1 == header_->shape.cols) out_.Text("\n");
    });
    out_.Finish();
    if (with_header == false && header_->col_labels) {
      Warn(*file_, "without a header, the column labels are dropped");
    }
    if (header_->shape.empty()) {
      Warn(*file_, Format("a grid without cells does not record the shape {}",
                          FormatShape(header_->shape)));
    }
  }

  void WriteTriplets(bool with_header) {
    if (with_header) out_.Text(Format("row{0}col{0}value\n", dialect_.delimiter));
    std::vector<bool> used_rows(header_->row_labels ? header_->shape.rows : 0);
    std::vector<bool> used_cols(header_->col_labels ? header_->shape.cols : 0);
    const auto write = [&](const Cell& cell) {
      WriteId(header_->row_labels, cell.row);
      out_.Text(dialect_.delimiter);
      WriteId(header_->col_labels, cell.col);
      out_.Text(dialect_.delimiter);
      out_.Number(cell.value, {.decimal = dialect_.decimal});
      out_.Text("\n");
      if (header_->row_labels) used_rows[cell.row] = true;
      if (header_->col_labels) used_cols[cell.col] = true;
    };
    if (header_->kind == Kind::kDense) {
      ForEachDenseCell(write);
    } else {
      matrix_->ScanCells([&](std::span<const Cell> cells) { std::ranges::for_each(cells, write); });
    }
    out_.Finish();

    if (!header_->row_labels && !header_->col_labels) {
      Warn(*file_, Format("the shape is dropped, and positions read back as labels; read the "
                          "file WITH (index_base = 0, shape = '{}x{}') to restore both",
                          header_->shape.rows, header_->shape.cols));
      return;
    }
    WarnOfAxis("row", header_->row_labels, used_rows);
    WarnOfAxis("column", header_->col_labels, used_cols);
  }

 private:
  template <typename Body>
  void ForEachDenseCell(const Body& visit) {
    Cell cell;
    ScanValues(*matrix_, Order::kRowMajor, *file_, [&](std::span<const double> values) {
      for (const double value : values) {
        cell.value = value;
        visit(cell);
        if (++cell.col == header_->shape.cols) cell = {cell.row + 1, 0};
      }
    });
  }

  // Labels are always quoted here, which is how the reader tells 10 and 20 from values, and from
  // the positions that stand above columns without labels.
  void WriteColumnLabels() {
    if (header_->row_labels && dialect_.delimiter == " ") out_.Text("\"\"");
    for (int64_t j = 0; j < header_->shape.cols; ++j) {
      if (j > 0 || header_->row_labels) out_.Text(dialect_.delimiter);
      if (!header_->col_labels) {
        out_.Integer(j);
      } else if (header_->col_labels->are_strings()) {
        WriteQuoted(header_->col_labels->strings()[j]);
      } else {
        WriteQuoted(std::to_string(header_->col_labels->integers()[j]));
      }
    }
    out_.Text("\n");
  }

  void WriteId(const std::optional<Labels>& labels, int64_t position) {
    if (!labels || !labels->are_strings()) {
      out_.Integer(labels ? labels->integers()[position] : position);
      return;
    }
    const std::string& label = labels->strings()[position];
    if (label.find_first_of(special_) == std::string::npos) {
      out_.Text(label);
    } else {
      WriteQuoted(label);
    }
  }

  void WriteQuoted(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    out_.Text(quoted + '"');
  }

  void WarnOfAxis(std::string_view axis, const std::optional<Labels>& labels,
                  const std::vector<bool>& used) const {
    if (!labels) {
      Warn(*file_, Format("{0} positions read back as labels, without the empty {0}s", axis));
      return;
    }
    if (const int64_t unused = std::ranges::count(used, false); unused > 0) {
      Warn(*file_, Format("triplets leave out {} without a stored cell", Counted(unused, axis)));
    }
    if (!IsSorted(*labels)) Warn(*file_, Format("the {} labels read back sorted", axis));
  }

  MatrixSource* matrix_;
  const MatrixHeader* header_;
  const MatrixFile* file_;
  Dialect dialect_;
  std::string special_;
  TextWriter out_;
};

void WriteDelimited(MatrixSource& matrix, const MatrixFile& file, const char* usual_delimiter) {
  const Options options(file);
  options.AllowOnly({"layout", "header", "delimiter", "decimal"}, "writing delimited text");
  const Dialect dialect{DelimiterOption(file).value_or(usual_delimiter),
                        DecimalOption(file).value_or('.')};
  const std::string in_numbers = Format("0123456789+-eNaInfity{}", dialect.decimal);
  if (dialect.delimiter.find_first_of(in_numbers) != std::string::npos) {
    throw Error(ErrorCode::kArgument,
                Format("the delimiter {} can occur inside a number", Excerpt(dialect.delimiter)),
                "choose another, as in WITH (delimiter = ';')");
  }
  const MatrixHeader& header = matrix.header();
  const bool sparse = header.kind == Kind::kSparse;
  const bool grid =
      options.Choice("layout", {"grid", "triplets"}).value_or(sparse ? "triplets" : "grid") ==
      "grid";
  if (grid && sparse) {
    throw FileError(file, "a grid holds every cell, and this matrix is sparse",
                    "write it with COPY (dense(...)) TO ...");
  }
  const std::optional<bool> with_header = options.Flag("header");

  DelimitedWriter writer(matrix, file, dialect);
  if (grid) {
    writer.WriteGrid(with_header);
  } else {
    writer.WriteTriplets(with_header.value_or(true));
  }
  if (AreStringsOfIntegers(header.row_labels) || AreStringsOfIntegers(header.col_labels)) {
    Warn(file, "string labels that all look like integers read back as integers");
  }
  WarnOfDroppedType(file, header);
}

}  // namespace

void WriteCsv(MatrixSource& matrix, const MatrixFile& file) { WriteDelimited(matrix, file, ","); }
void WriteTsv(MatrixSource& matrix, const MatrixFile& file) { WriteDelimited(matrix, file, "\t"); }

}  // namespace cuboid::formats
