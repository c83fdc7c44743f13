#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/columns.h"
#include "formats/assemble/used_labels.h"
#include "formats/assemble/value_scan.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"
#include "formats/parquet/parquet.h"
#include "formats/s3/arrow_loader.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;

// Every column costs a reader memory, and the footer an entry for each row group.
constexpr int64_t kMostWideColumns = 2048;
constexpr int64_t kBatchValues = int64_t{1} << 18;

// Gathers rows column by column, and passes them on in batches.
class RowWriter {
 public:
  RowWriter(const DataFile& file, std::vector<ParquetColumn> columns)
      : file_(&file), sink_(CreateContent(file)), values_(columns.size()) {
    const ArrowPlugin& arrow = LoadArrowPlugin(file);
    CallingArrow(file, "write", [&] {
      writer_ = arrow.create(*sink_, std::move(columns), file.request->threads);
    });
  }

  ParquetValues& operator[](int64_t column) { return values_[column]; }

  // After a row of this many values has been added.
  void EndRow(int64_t values) {
    ++rows_;
    waiting_ += values;
    if (waiting_ >= kBatchValues) Flush();
  }

  void Finish(const std::optional<MatrixNote>& note) {
    Flush();
    CallingArrow(*file_, "write", [&] { writer_->Finish(note); });
    sink_->Finish();
  }

 private:
  void Flush() {
    CallingArrow(*file_, "write", [&] { writer_->Write(values_, rows_); });
    for (ParquetValues& column : values_) {
      column.numbers.clear();
      column.integers.clear();
      column.texts.clear();
      column.present.clear();
    }
    rows_ = waiting_ = 0;
  }

  const DataFile* file_;
  std::unique_ptr<ByteSink> sink_;
  std::unique_ptr<ParquetWriter> writer_;
  std::vector<ParquetValues> values_;
  int64_t rows_ = 0;
  int64_t waiting_ = 0;
};

Type TypeOfValues(const MatrixHeader& header) {
  return header.type == ElementType::kFloat32 ? Type::kFloat32 : Type::kFloat64;
}

Type TypeOfIds(const std::optional<Labels>& labels) {
  return labels && labels->are_strings() ? Type::kText : Type::kInteger;
}

void AddId(const std::optional<Labels>& labels, int64_t position, ParquetValues& column) {
  if (labels && labels->are_strings()) {
    column.texts.push_back(labels->strings()[position]);
  } else {
    column.integers.push_back(labels ? labels->integers()[position] : position);
  }
}

MatrixNote::Axis NoteOn(const std::optional<Labels>& labels, bool listed) {
  return {labels.has_value(), labels && labels->are_strings(), listed ? labels : std::nullopt};
}

void WriteTriplets(MatrixSource& matrix, const DataFile& file) {
  const MatrixHeader& header = matrix.header();
  RowWriter out(file, {{"row", TypeOfIds(header.row_labels)},
                       {"col", TypeOfIds(header.col_labels)},
                       {"value", TypeOfValues(header)}});
  UsedLabels rows(header.row_labels, &Cell::row);
  UsedLabels cols(header.col_labels, &Cell::col);
  ScanAsCells(matrix, Order::kRowMajor, file, [&](std::span<const Cell> cells) {
    rows.Note(cells);
    cols.Note(cells);
    for (const Cell& cell : cells) {
      AddId(header.row_labels, cell.row, out[0]);
      AddId(header.col_labels, cell.col, out[1]);
      out[2].numbers.push_back(cell.value);
      out.EndRow(3);
    }
  });
  out.Finish(MatrixNote{header.shape,
                        Kind::kSparse,
                        header.type,
                        {NoteOn(header.row_labels, rows.unused() > 0 || !rows.sorted()),
                         NoteOn(header.col_labels, cols.unused() > 0 || !cols.sorted())}});
  if (header.kind == Kind::kDense) Warn(file, "triplets read back as a sparse matrix");
}

std::vector<ParquetColumn> GridColumnsOf(const MatrixHeader& header, bool wide) {
  std::vector<ParquetColumn> columns;
  const std::optional<Labels>& labels = header.col_labels;
  for (int64_t j = 0; wide && j < header.shape.cols; ++j) {
    columns.push_back({labels && labels->are_strings()
                           ? labels->strings()[j]
                           : std::to_string(labels ? labels->integers()[j] : j),
                       TypeOfValues(header)});
  }
  if (!wide) columns.push_back({"values", TypeOfValues(header), /*list=*/true});
  if (!header.row_labels) return columns;
  std::string name = "row";
  while (std::ranges::count(columns, name, &ParquetColumn::name) > 0) name += '_';
  columns.insert(columns.begin(), {name, TypeOfIds(header.row_labels)});
  return columns;
}

void WriteGrid(MatrixSource& matrix, const DataFile& file) {
  const MatrixHeader& header = matrix.header();
  const int64_t width = header.shape.cols;
  if (!header.shape.empty() && width > file.limits().axis_labels) {
    throw LimitError(FileError(file, Format("a row of {} values is too long for Parquet", width)));
  }
  const bool wide = width >= 1 && width <= kMostWideColumns;
  const int64_t first = header.row_labels ? 1 : 0;
  RowWriter out(file, GridColumnsOf(header, wide));
  ScanAsCells(matrix, Order::kRowMajor, file, [&](std::span<const Cell> cells) {
    for (const Cell& cell : cells) {
      out[wide ? first + cell.col : first].numbers.push_back(cell.value);
      if (cell.col + 1 < width) continue;
      if (header.row_labels) AddId(header.row_labels, cell.row, out[0]);
      out.EndRow(width);
    }
  });
  out.Finish(MatrixNote{
      header.shape,
      Kind::kDense,
      header.type,
      {NoteOn(header.row_labels, header.shape.empty()), NoteOn(header.col_labels, true)}});
}

// A null still takes a place among the values.
template <typename T>
void AddDatum(const Datum& datum, std::vector<T>& values) {
  values.push_back(std::holds_alternative<std::monostate>(datum) ? T() : std::get<T>(datum));
}

}  // namespace

void WriteParquet(MatrixSource& matrix, const DataFile& file) {
  Options(file).AllowOnly({"layout", "type"}, "writing Parquet");
  (LayoutToWrite(matrix.header(), file) == Layout::kGrid ? WriteGrid : WriteTriplets)(matrix, file);
}

void WriteParquetTable(TableSource& table, const DataFile& file) {
  Options(file).AllowOnly({}, "writing a Parquet table");
  std::vector<ParquetColumn> columns;
  for (const Column& column : table.columns()) {
    if (std::ranges::count(columns, column.name, &ParquetColumn::name) > 0) {
      throw FileError(file, "several columns are named " + Excerpt(column.name),
                      "rename one with AS");
    }
    const bool integer = column.type == Column::Type::kInteger;
    columns.push_back({column.name, column.type == Column::Type::kText ? Type::kText
                                    : integer                          ? Type::kInteger
                                                                       : Type::kFloat64});
  }
  RowWriter out(file, columns);
  table.ScanRows([&](const Row& row) {
    for (int64_t n = 0; n < std::ssize(row); ++n) {
      const Datum& datum = row[n];
      out[n].present.push_back(std::holds_alternative<std::monostate>(datum) ? 0 : 1);
      if (columns[n].type == Type::kText) {
        AddDatum(datum, out[n].texts);
      } else if (columns[n].type == Type::kInteger) {
        AddDatum(datum, out[n].integers);
      } else if (const auto* integer = std::get_if<int64_t>(&datum)) {
        out[n].numbers.push_back(static_cast<double>(*integer));
      } else {
        AddDatum(datum, out[n].numbers);
      }
    }
    out.EndRow(std::ssize(row));
  });
  out.Finish(std::nullopt);
}

}  // namespace cuboid::formats
