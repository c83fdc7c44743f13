#include <algorithm>
#include <utility>

#include "core/base/hash.h"
#include "core/base/string_format.h"
#include "formats/assemble/triplet_collector.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/parquet/parquet_layouts.h"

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

void ParseCells(const ParquetFile& parquet, const Roles& roles, const TripletAxes& axes,
                ParquetRows& rows, TripletBatch& batch) {
  batch.Clear();
  for (const int axis : {0, 1}) {
    const int64_t column = axis == 0 ? roles.row : roles.col;
    const auto ids = rows.Ids(column);
    for (int64_t n = 0; n < rows.size(); ++n) {
      if (batch.AddId(axis, axes.rule(axis), *ids[n])) continue;
      throw NoPosition(parquet.file(), rows.NumberOf(n), parquet.names().Spelled(column),
                       axes.rule(axis), *ids[n]);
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
bool ReadCells(ParquetFile& parquet, const Roles& roles, const TripletAxes& axes,
               const std::function<void(TripletBatch&)>& commit) {
  std::vector<int64_t> columns = {roles.row, roles.col};
  if (roles.value) {
    columns.push_back(*roles.value);
    parquet.RequireNumbers(*roles.value, "choose the columns with the options row, col and value");
  }
  for (const int64_t column : columns) parquet.RequireIds(column);
  parquet.Scan<TripletBatch>(
      columns,
      [&](ParquetRows& rows, TripletBatch& batch) {
        ParseCells(parquet, roles, axes, rows, batch);
      },
      commit);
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

std::pair<Roles, TripletRules> Interpret(const ParquetFile& first, std::optional<MatrixNote> note,
                                         bool only_file) {
  Options(first.file())
      .AllowForMatrix(
          {"layout", "row", "col", "value", "index_base", "shape", "square", "duplicates"},
          "Parquet triplets");
  TripletRules rules = note ? RulesOf(*std::move(note), only_file) : TripletRules::Of(first.file());
  const Roles roles = ChooseRoles(first);
  first.names().Record(roles, rules.schema);
  rules.axes[0].strings = first.columns()[roles.row].type == Type::kText;
  rules.axes[1].strings = first.columns()[roles.col].type == Type::kText;
  return {roles, std::move(rules)};
}

std::string Understood(const ParquetFile& first, const Roles& roles) {
  return Format("Parquet {}; {}", roles.value ? "triplets" : "pairs",
                first.names().Described(roles));
}

// Reservoir sampling. `seen` counts the cells so far.
void Sample(std::span<const Cell> cells, uint64_t& seen, std::vector<Cell>& sample) {
  constexpr size_t kSampledCells = 1 << 16;
  sample.resize(std::min(seen + cells.size(), kSampledCells));
  for (const Cell& cell : cells) {
    const uint64_t slot = seen < kSampledCells ? seen : Mix(seen) % (seen + 1);
    if (slot < kSampledCells) sample[slot] = {cell.row, cell.col};
    ++seen;
  }
}

}  // namespace

OpenedMatrix ReadParquetTriplets(ParquetFile& first, std::optional<MatrixNote> note,
                                 DataFiles files) {
  const std::optional<Shape> shape =
      note && files.size() == 1 ? std::optional(note->shape) : std::nullopt;
  auto [roles, rules] = Interpret(first, std::move(note), files.size() == 1);
  TripletCollector collector(WholeOf(files), std::move(rules));
  const auto read = [&](ParquetFile& parquet) {
    // NOLINTNEXTLINE(modernize-type-traits): it takes a captured variable for a trait
    return ReadCells(parquet, parquet.names().Counterpart(first.names(), roles), collector.axes(),
                     [&](const TripletBatch& batch) { collector.Add(batch, parquet.file()); });
  };
  bool float32 = read(first);
  for (const DataFile& file : files.subspan(1)) {
    ParquetFile parquet(file);
    float32 &= read(parquet);
  }
  OpenedMatrix matrix = std::move(collector).Finish(
      float32 ? ElementType::kFloat32 : ElementType::kFloat64, Understood(first, roles));
  if (shape && shape != matrix.source->header().shape) throw WrongNote(first.file());
  return matrix;
}

FileOptions WithRolesStated(const ParquetFile& first) {
  const Roles roles = ChooseRoles(first);
  FileOptions options = first.file().request->options;
  options["row"] = static_cast<double>(roles.row);
  options["col"] = static_cast<double>(roles.col);
  options["value"] = roles.value ? static_cast<double>(*roles.value) : FileOptionValue();
  return options;
}

void ReadTripletSplit(const ParquetFile& first, const ParquetPlan& plan, PartCursor& parts,
                      const ChunkSink& keep) {
  const DataFile whole = WholeOf(*first.file().request);
  auto [roles, rules] = Interpret(first, plan.note, /*only_file=*/false);
  DuplicatesOption(whole, Duplicates::kError);  // a wrong one is refused before any is read
  TripletAxes axes(whole, std::move(rules));
  SplitSurvey& survey = parts.survey();
  uint64_t seen = 0;
  while (ParquetFile* parquet = parts.Next()) {
    const auto commit = [&](const TripletBatch& batch) {
      const std::span<const Cell> cells = axes.Number(batch, parquet->file());
      keep(std::as_bytes(cells));
      Sample(cells, seen, survey.sample);
      int64_t& first_missing = survey.parts.back().first_missing;
      if (first_missing == 0) first_missing = batch.first_missing();
    };
    survey.float32 &=
        ReadCells(*parquet, parquet->names().Counterpart(first.names(), roles), axes, commit);
  }
  axes.Describe(survey);
}

JoinedSplits JoinTripletSplits(const ParquetFile& first, const ParquetPlan& plan,
                               SplitCursor& shares) {
  auto [roles, rules] = Interpret(first, plan.note, /*only_file=*/false);
  TripletAxes axes(WholeOf(*first.file().request), std::move(rules));
  std::vector<SplitPlace> places;
  bool float32 = true;
  while (const SplitSurvey* share = shares.Next()) {
    places.push_back(axes.Absorb(*share));
    float32 &= share->float32;
  }
  auto [header, positions, open_ended] =
      std::move(axes).FixOrder(float32 ? ElementType::kFloat32 : ElementType::kFloat64);
  for (SplitPlace& place : places) {
    for (const int axis : {0, 1}) {
      for (uint32_t& number : place.positions[axis]) number = positions[axis][number];
    }
  }
  return {std::move(header),
          {.understood_as = Understood(first, roles), .open_ended = open_ended},
          std::move(places)};
}

}  // namespace cuboid::formats
