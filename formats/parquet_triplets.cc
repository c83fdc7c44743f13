#include <utility>

#include "core/format.h"
#include "formats/messages.h"
#include "formats/options.h"
#include "formats/parquet_layouts.h"
#include "formats/triplet_collector.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;

// Of several files, each lists only its own labels and shape.
TripletRules RulesOf(MatrixNote note, bool only_file) {
  TripletRules rules;
  for (const int axis : {0, 1}) {
    AxisRule& rule = rules.axes[axis];
    if (!note.axes[axis].labelled) rule.base = 0;
    if (rule.base && only_file) rule.length = axis == 0 ? note.shape.rows : note.shape.cols;
    if (only_file) rule.labels = std::move(note.axes[axis].labels);
  }
  return rules;
}

void ParseCells(const ParquetFile& parquet, const Roles& roles, const TripletCollector& collector,
                ParquetRows& rows, TripletBatch& batch) {
  batch.Clear();
  for (const int axis : {0, 1}) {
    const int64_t column = axis == 0 ? roles.row : roles.col;
    const auto ids = rows.Ids(column);
    for (int64_t n = 0; n < rows.size(); ++n) {
      if (batch.AddId(axis, collector.rule(axis), *ids[n])) continue;
      throw NoPosition(parquet.file(), rows.NumberOf(n), parquet.names().Spelled(column),
                       collector.rule(axis), *ids[n]);
    }
  }
  const auto values =
      roles.value ? rows.Numbers(*roles.value) : std::span<const std::optional<double>>();
  for (int64_t n = 0; n < rows.size(); ++n) {
    if (!roles.value || values[n]) {
      batch.AddValue(roles.value ? *values[n] : 1);
    } else {
      batch.AddMissingValue(rows.NumberOf(n));
    }
  }
}

// Tells whether its values are float32.
bool ReadCells(ParquetFile& parquet, const Roles& roles, TripletCollector& collector) {
  std::vector<int64_t> columns = {roles.row, roles.col};
  if (roles.value) {
    columns.push_back(*roles.value);
    parquet.RequireNumbers(*roles.value, "choose the columns with the options row, col and value");
  }
  for (const int64_t column : columns) parquet.RequireIds(column);
  parquet.Scan<TripletBatch>(
      columns,
      [&](ParquetRows& rows, TripletBatch& batch) {
        ParseCells(parquet, roles, collector, rows, batch);
      },
      [&](const TripletBatch& batch) { collector.Add(batch, parquet.file()); });
  return roles.value && parquet.columns()[*roles.value].type == Type::kFloat32;
}

// The column in which pandas kept an index without a name is no value.
Roles ChooseRoles(const ParquetFile& parquet) {
  Roles roles = parquet.names().ChooseRoles();
  if (roles.value && !Options(parquet.file()).HasAny({"value"}) &&
      parquet.columns()[*roles.value].name.starts_with("__index_level_")) {
    roles.value.reset();
  }
  return roles;
}

}  // namespace

OpenedMatrix ReadParquetTriplets(ParquetFile& first, std::optional<MatrixNote> note,
                                 DataFiles files) {
  Options(first.file())
      .AllowForMatrix(
          {"layout", "row", "col", "value", "index_base", "shape", "square", "duplicates"},
          "Parquet triplets");
  const std::optional<Shape> shape =
      note && files.size() == 1 ? std::optional(note->shape) : std::nullopt;
  TripletRules rules =
      note ? RulesOf(*std::move(note), files.size() == 1) : TripletRules::Of(first.file());
  const Roles roles = ChooseRoles(first);
  rules.axes[0].strings = first.columns()[roles.row].type == Type::kText;
  rules.axes[1].strings = first.columns()[roles.col].type == Type::kText;

  TripletCollector collector(WholeOf(files), std::move(rules));
  bool float32 = ReadCells(first, roles, collector);
  for (const DataFile& file : files.subspan(1)) {
    ParquetFile parquet(file);
    float32 &= ReadCells(parquet, parquet.names().Counterpart(first.names(), roles), collector);
  }
  OpenedMatrix matrix = std::move(collector).Finish(
      float32 ? ElementType::kFloat32 : ElementType::kFloat64,
      Format("Parquet {}; {}", roles.value ? "triplets" : "pairs", first.names().Described(roles)));
  if (shape && shape != matrix.source->header().shape) throw WrongNote(first.file());
  return matrix;
}

}  // namespace cuboid::formats
