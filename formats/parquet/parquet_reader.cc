#include <algorithm>
#include <utility>

#include "formats/assemble/id_table.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/parquet_layouts.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;

Layout LayoutOf(const MatrixNote& note) {
  return note.kind == Kind::kSparse ? Layout::kTriplets : Layout::kGrid;
}

// Options that choose or reinterpret columns make it a file like any other.
std::optional<MatrixNote> NoteToFollow(const ParquetFile& parquet) {
  const DataFile& file = parquet.file();
  if (Options(file).HasAny({"row", "col", "value", "index_base", "shape", "square", "columns"}) ||
      parquet.names().HasLabelOption()) {
    return std::nullopt;
  }
  std::optional<MatrixNote> note = parquet.ReadNote();
  if (!note || StatedLayout(file).value_or(LayoutOf(*note)) != LayoutOf(*note)) return std::nullopt;
  for (const int axis : {0, 1}) {
    const std::optional<Labels>& labels = note->axes[axis].labels;
    if (!labels) continue;
    if (labels->size() != (axis == 0 ? note->shape.rows : note->shape.cols)) throw WrongNote(file);
    if (!IdTable(file).Insert(*labels)) throw WrongNote(file);
  }
  return note;
}

Layout DetectLayout(const ParquetFile& parquet) {
  if (const std::optional<Layout> stated = StatedLayout(parquet.file())) return *stated;
  if (HasGridOption(parquet.file())) return Layout::kGrid;
  if (parquet.names().IncludeExpected()) return Layout::kTriplets;
  const std::vector<ParquetColumn>& columns = parquet.columns();
  const auto holds_ids = [](const ParquetColumn& column) {
    return column.type == Type::kInteger || column.type == Type::kText;
  };
  if (columns.size() < 2 || columns.size() > 4 || !holds_ids(columns[0]) ||
      !holds_ids(columns[1]) || std::ranges::any_of(columns, &ParquetColumn::list)) {
    return Layout::kGrid;
  }
  if (parquet.names().AreOfTriplets()) return Layout::kTriplets;
  throw AmbiguousLayout(parquet.file(), std::ssize(columns));
}

}  // namespace

Error WrongNote(const DataFile& file) {
  return FileError(file, "the columns contradict Cuboid's note in the footer",
                   "the options row and col, or columns, read them as they stand");
}

ParquetPlan PlanToRead(const ParquetFile& first) {
  std::optional<MatrixNote> note = NoteToFollow(first);
  return {note ? LayoutOf(*note) : DetectLayout(first), std::move(note)};
}

OpenedMatrix ReadParquet(DataFiles files) {
  ParquetFile first(files.front());
  WarnOfPartitions(files);
  ParquetPlan plan = PlanToRead(first);
  return (plan.layout == Layout::kGrid ? ReadParquetGrid : ReadParquetTriplets)(
      first, std::move(plan.note), files);
}

}  // namespace cuboid::formats
