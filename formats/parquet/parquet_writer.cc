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
      : file_(&file),
        sink_(CreateContent(file)),
        batch_{0, std::vector<ColumnVector>(columns.size())} {
    const ArrowPlugin& arrow = LoadArrowPlugin(file);
    CallingArrow(file, "write", [&] {
      writer_ = arrow.create(*sink_, std::move(columns), file.request->threads);
    });
  }

  // Texts must last until the end.
  ColumnVector& operator[](int64_t column) { return batch_.columns[column]; }

  // After a row of this many values has been added.
  void EndRow(int64_t values) {
    ++batch_.rows;
    waiting_ += values;
    if (waiting_ >= kBatchValues) Flush();
  }

  void Add(const Batch& more) {
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    for (size_t n = 0; const ColumnVector& from : more.columns) {
      ColumnVector& to = batch_.columns[n++];
      append(to.numbers, from.numbers);
      append(to.integers, from.integers);
      append(to.texts, from.texts);
      if (!from.present.empty()) to.present.resize(batch_.rows, 1);
      append(to.present, from.present);
      if (!to.present.empty()) to.present.resize(batch_.rows + more.rows, 1);
      if (from.text_owner) text_owners_.push_back(from.text_owner);
      for (const std::string_view text : from.texts) waiting_ += std::ssize(text) / 16;
      waiting_ += more.rows;
    }
    batch_.rows += more.rows;
    if (waiting_ >= kBatchValues) Flush();
  }

  void Finish(const std::optional<MatrixNote>& note) {
    Flush();
    CallingArrow(*file_, "write", [&] { writer_->Finish(note); });
    sink_->Finish();
  }

 private:
  void Flush() {
    CallingArrow(*file_, "write", [&] { writer_->Write(batch_); });
    for (ColumnVector& column : batch_.columns) {
      column.numbers.clear();
      column.integers.clear();
      column.texts.clear();
      column.present.clear();
    }
    text_owners_.clear();
    batch_.rows = waiting_ = 0;
  }

  const DataFile* file_;
  std::unique_ptr<ByteSink> sink_;
  std::unique_ptr<ParquetWriter> writer_;
  Batch batch_;
  std::vector<std::shared_ptr<const void>> text_owners_;
  int64_t waiting_ = 0;
};

Type TypeOfValues(const MatrixHeader& header) {
  return header.type == ElementType::kFloat32 ? Type::kFloat32 : Type::kFloat64;
}

Type TypeOfIds(const std::optional<Labels>& labels) {
  return labels && labels->are_strings() ? Type::kText : Type::kInteger;
}

void AddId(const std::optional<Labels>& labels, int64_t position, ColumnVector& column) {
  if (labels && labels->are_strings()) {
    column.texts.emplace_back(labels->strings()[position]);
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
    Type type = column.type == Column::Type::kText ? Type::kText : Type::kInteger;
    if (column.type == Column::Type::kNumber) type = Type::kFloat64;
    columns.push_back({.name = column.name, .type = type, .table_type = column.type});
  }
  RowWriter out(file, columns);
  table.Scan([&](const Batch& batch) {
    file.request->cancellation();
    out.Add(batch);
  });
  out.Finish(std::nullopt);
}

}  // namespace cuboid::formats
