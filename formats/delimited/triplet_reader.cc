#include <algorithm>
#include <array>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/triplet_collector.h"
#include "formats/base/messages.h"
#include "formats/delimited/delimited_layouts.h"

namespace cuboid::formats {
namespace {

using Column = Survey::Column;

bool IsUsualName(const Column& column) {
  constexpr std::array<std::string_view, 14> kNames = {
      "row",  "col", "column", "source", "target", "src",   "dst",
      "from", "to",  "user",   "item",   "movie",  "node1", "node2"};
  std::string name = Lowercase(column.first);
  if (name.ends_with("id")) name.resize(name.size() - (name.ends_with("_id") ? 3 : 2));
  return std::ranges::find(kNames, name) != kNames.end();
}

// Whether the first record names these columns; nothing if that is in doubt.
std::optional<bool> LooksLikeHeader(const DelimitedFile& text, const Roles& roles) {
  const std::vector<Column>& columns = text.survey().columns;
  const Column& row = columns[roles.row];
  const Column& col = columns[roles.col];
  if (!row.FirstIs(Content::kText) || !col.FirstIs(Content::kText)) return false;
  if (roles.value && columns[*roles.value].FirstIs(Content::kText)) return true;
  if (IsUsualName(row) && IsUsualName(col)) return true;
  if (!roles.value && std::ranges::any_of(columns, &Column::NamesNumbers)) return true;
  if (!roles.value || (row.NamesNumbers() && col.NamesNumbers())) return std::nullopt;
  return false;
}

bool TripletsHaveHeader(const DelimitedFile& text) {
  const Options options = text.options();
  if (const std::optional<bool> header = options.Flag("header")) return *header;
  for (const std::string_view option : {"row", "col", "value"}) {
    if (options.FindText(option) != nullptr) return true;
  }
  if (text.FirstAsNames().IncludeExpected()) return true;
  const std::optional<bool> header =
      LooksLikeHeader(text, ColumnNames(text.file(), text.width()).LikelyRoles());
  if (!header) {
    Warn(text.file(), Format("line {} is read as a cell; say WITH (header = true) if it names "
                             "the columns, or header = false if it does not",
                             text.survey().first_line));
  }
  return header.value_or(false);
}

// Of a file that continues `first`.
bool RepeatsHeader(const DelimitedFile& text, const DelimitedFile& first, const Roles& roles) {
  if (const std::optional<bool> header = text.options().Flag("header")) return *header;
  if (first.names().named() && text.FirstAsNames().Lookup(first.names().names()[roles.row]) &&
      text.FirstAsNames().Lookup(first.names().names()[roles.col])) {
    return true;
  }
  return text.width() == first.width() && LooksLikeHeader(text, roles) == true;
}

void ParseCells(const DelimitedFile& text, const Roles& roles, const TripletCollector& collector,
                RecordReader& records, TripletBatch& batch) {
  const auto add_id = [&](int axis, int64_t column) {
    const std::string_view id = text.Label(records, column);
    if (batch.AddId(axis, collector.rule(axis), id, text.decimal())) return;
    throw NoPosition(text.file(), records.line(), text.names().Spelled(column),
                     collector.rule(axis), id);
  };
  batch.Clear();
  while (records.Next()) {
    if (records.fields().front().text.empty() && records.blank() && !records.malformed()) continue;
    text.CheckWidth(records);
    add_id(0, roles.row);
    add_id(1, roles.col);
    if (const std::optional<double> value = roles.value ? text.Value(records, *roles.value) : 1) {
      batch.AddValue(*value);
    } else {
      batch.AddMissingValue(records.line());
    }
  }
}

void ReadCells(DelimitedFile& text, const Roles& roles, TripletCollector& collector) {
  text.Scan<TripletBatch>(
      [&](RecordReader& records, TripletBatch& batch) {
        ParseCells(text, roles, collector, records, batch);
      },
      [&](const TripletBatch& batch) { collector.Add(batch, text.file()); });
  text.WarnOfGuesses();
}

// A few ids that are no plain integers make strings of all. Such as 3.0 have passed through
// floating point, or are values in the wrong column; a lone word may be a total, or a second
// header.
void WarnOfStrayIds(const std::optional<Labels>& labels, const DelimitedFile& text,
                    int64_t column) {
  constexpr int64_t kFewestOthers = 20;
  if (!labels || !labels->are_strings()) return;
  const std::string* example = nullptr;
  int64_t words = 0;
  for (const std::string& id : labels->strings()) {
    const Content content = Classify(id, text.decimal());
    if (content == Content::kText && (++words > 1 || labels->size() <= kFewestOthers)) return;
    if (content == Content::kText || (content == Content::kFraction && example == nullptr))
      example = &id;
  }
  if (example == nullptr) return;
  Warn(text.file(), Format("the ids in column {} become strings, since {} is not a plain integer",
                           text.names().Spelled(column), Excerpt(*example)));
}

}  // namespace

OpenedMatrix ReadTriplets(DelimitedFile& first, DataFiles files) {
  first.options().AllowForMatrix(
      {"layout", "row", "col", "value", "index_base", "shape", "square", "duplicates", "header",
       "delimiter", "decimal", "skip", "encoding"},
      "triplets");
  TripletRules rules = TripletRules::Of(first.file());
  first.SetHeader(TripletsHaveHeader(first));
  const Roles roles = first.names().ChooseRoles();
  first.names().Record(roles, rules.schema);
  TripletCollector collector(WholeOf(files), rules);
  ReadCells(first, roles, collector);
  for (const DataFile& file : files.subspan(1)) {
    DelimitedFile text(file);
    text.SetHeader(RepeatsHeader(text, first, roles));
    ReadCells(text, text.names().Counterpart(first.names(), roles), collector);
  }
  OpenedMatrix matrix = std::move(collector).Finish(
      ElementType::kFloat64, Format("{}; {}", first.Described(roles.value ? "triplets" : "pairs"),
                                    first.names().Described(roles)));
  WarnOfStrayIds(matrix.source->header().row_labels, first, roles.row);
  if (!rules.square()) WarnOfStrayIds(matrix.source->header().col_labels, first, roles.col);
  return matrix;
}

}  // namespace cuboid::formats
