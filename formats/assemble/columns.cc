#include "formats/assemble/columns.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/id_table.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/record_reader.h"

namespace cuboid::formats {

std::optional<Layout> StatedLayout(const DataFile& file) {
  const Options options(file);
  if (const auto layout = options.Choice("layout", {"grid", "triplets"})) {
    return layout == "grid" ? Layout::kGrid : Layout::kTriplets;
  }
  if (options.HasAny({"row", "col", "square", "index_base", "value", "shape", "duplicates"})) {
    return Layout::kTriplets;
  }
  return std::nullopt;
}

bool HasGridOption(const DataFile& file) {
  return Options(file).HasAny({"columns", "row_labels", "col_labels"});
}

Error AmbiguousLayout(const DataFile& file, int64_t width) {
  return FileError(
      file, Format("its {} columns could be a grid of values, or one cell a {}", width, file.unit),
      "say which: WITH (layout = 'grid') or WITH (layout = 'triplets')");
}

Layout LayoutToWrite(const MatrixHeader& matrix, const DataFile& file) {
  const bool sparse = matrix.kind == Kind::kSparse;
  const Layout layout = StatedLayout(file).value_or(sparse ? Layout::kTriplets : Layout::kGrid);
  if (sparse && layout == Layout::kGrid) {
    throw FileError(file, "a grid holds every cell, and this matrix is sparse",
                    "write it with COPY (dense(...)) TO ...");
  }
  return layout;
}

std::vector<std::string> ListOption(const DataFile& file, std::string_view name) {
  const Options options(file);
  const std::optional<std::string> list = options.Text(name);
  if (!list) return {};
  const TextChunk text(*list + "\n", 1);
  RecordReader record(file, {.comments = Dialect::Comments::kNone}, text);
  if (!record.Next() || record.malformed() || list->find('\n') != std::string::npos) {
    throw options.Invalid(name, "names with commas between them");
  }
  std::vector<std::string> entries(record.fields().size());
  std::ranges::transform(record.fields(), entries.begin(), &Field::text);
  return entries;
}

ColumnNames::ColumnNames(DataFile file, std::vector<std::string> names, int64_t line)
    : file_(std::move(file)), width_(std::ssize(names)), names_(std::move(names)), line_(line) {}

std::string ColumnNames::Spelled(int64_t column) const {
  return named() ? Excerpt(names_[column]) : std::to_string(column);
}

Error ColumnNames::HeaderError(std::string_view cause, std::string hint) const {
  return line_ > 0 ? LineError(file_, line_, cause, std::move(hint))
                   : FileError(file_, cause, std::move(hint));
}

std::optional<int64_t> ColumnNames::Lookup(std::string_view name) const {
  const auto find_only = [&](const auto& matches) -> std::optional<int64_t> {
    const auto found = std::ranges::find_if(names_, matches);
    if (found == names_.end()) return std::nullopt;
    if (std::none_of(found + 1, names_.end(), matches)) return found - names_.begin();
    throw HeaderError("several columns are named " + Excerpt(name));
  };
  if (const auto exact = find_only([&](const std::string& one) { return one == name; }))
    return exact;
  const std::string lower = Lowercase(name);
  return find_only([&](const std::string& one) { return Lowercase(one) == lower; });
}

int64_t ColumnNames::Find(std::string_view name) const {
  if (const std::optional<int64_t> column = Lookup(name)) return *column;
  if (!named()) {
    throw FileError(file_, Format("without a header, no column is named {}", Excerpt(name)),
                    "give its position from 0 instead");
  }
  std::vector<std::string> spelled(names_.size());
  std::ranges::transform(names_, spelled.begin(), Excerpt);
  const std::string suggestion = SuggestSpelling(Excerpt(name), spelled);
  throw HeaderError("no column is named " + Excerpt(name),
                    suggestion.empty() ? Listed() : suggestion);
}

std::string ColumnNames::Listed() const {
  constexpr int64_t kListedNames = 12;
  std::string listing = "the columns are ";
  for (int64_t n = 0; n < std::min(width_, kListedNames); ++n)
    listing += (n > 0 ? ", " : "") + Spelled(n);
  return width_ > kListedNames ? listing + ", …" : listing;
}

bool ColumnNames::AreOfTriplets() const {
  constexpr std::array<std::string_view, 3> kNames = {"row", "col", "value"};
  return std::ranges::equal(names_, kNames, {}, Lowercase);
}

std::optional<int64_t> ColumnNames::FromOption(std::string_view option) const {
  const Options options(file_);
  if (const std::string* name = options.FindText(option)) return Find(*name);
  const std::optional<int64_t> position = options.Count(option);
  if (!position || *position < width_) return position;
  throw options.Invalid(option,
                        Format("a column's name, or its position from 0 to {}", width_ - 1));
}

bool ColumnNames::IncludeExpected() const {
  const TripletSchema& expected = file_.request->expected;
  const auto has = [&](std::string_view name) {
    return std::ranges::find(names_, Lowercase(name), Lowercase) != names_.end();
  };
  return expected.named() && has(expected.row) && has(expected.col);
}

std::optional<int64_t> ColumnNames::FindRole(std::string_view role,
                                             std::string_view expected) const {
  if (const FileOptionValue* option = Options(file_).Find(role))
    return role == "value" && *option == FileOptionValue() ? std::nullopt : FromOption(role);
  if (!file_.request->expected.named() && file_.request->expected.in_order != false)
    return std::nullopt;
  const std::optional<int64_t> column = expected.empty() ? std::nullopt : Lookup(expected);
  return column ? column : Lookup(role);
}

Error ColumnNames::UnmatchedRole(std::string_view role, std::string_view expected) const {
  if (!named() || !file_.request->expected.specific()) {
    return FileError(file_,
                     Format("its {} column is not known: the matrix was not read from the first "
                            "columns of a file, in their order",
                            role),
                     "choose the columns with the options row, col and value, by position from 0");
  }
  return HeaderError(
      expected.empty()
          ? "the matrix was read from pairs, and this file has more columns"
          : Format("no column is named {}, as the matrix's {} was", Excerpt(expected), role),
      role == "value" ? "name the column with the option value, or say value = NULL to store ones"
                      : "name the columns with the options row, col and value");
}

Roles ColumnNames::ChooseRoles() const {
  const TripletSchema& expected = file_.request->expected;
  if (width_ >= 2 && ((named() && expected.specific()) || expected.in_order == false)) {
    if (!FindRole("row", expected.row)) throw UnmatchedRole("row", expected.row);
    if (!FindRole("col", expected.col)) throw UnmatchedRole("col", expected.col);
    if (!FindRole("value", expected.value) && !Options(file_).HasAny({"value"}) &&
        (width_ > 2 || !expected.value.empty()))
      throw UnmatchedRole("value", expected.value);
  }
  return LikelyRoles();
}

Roles ColumnNames::LikelyRoles() const {
  if (width_ < 2) {
    throw HeaderError("triplets need two columns or more",
                      "if a delimiter was not recognized, name it with the option delimiter");
  }
  const TripletSchema& expected = file_.request->expected;
  const std::optional<int64_t> row = FindRole("row", expected.row);
  const std::optional<int64_t> col = FindRole("col", expected.col);
  Roles roles{row.value_or(0), col.value_or(1), FindRole("value", expected.value)};
  if (!roles.value && !Options(file_).HasAny({"value"}) && width_ > 2) roles.value = 2;
  if (roles.row == roles.col || roles.value == roles.row || roles.value == roles.col) {
    throw FileError(file_,
                    Format("column {} is given two of the roles row, col and value",
                           Spelled(roles.row == roles.col ? roles.row : roles.value.value_or(0))),
                    "by default they are the first three columns; give all three, with "
                    "value = NULL if every cell is 1");
  }
  // Roles go by position, which the header may contradict.
  if (named() && !row && !col) {
    constexpr std::array<std::string_view, 8> kNoRows = {"",    "col", "column", "target",
                                                         "dst", "to",  "value",  "rating"};
    if (std::ranges::find(kNoRows, Lowercase(names_[roles.row])) != kNoRows.end() ||
        Lowercase(names_[roles.col]) == "value") {
      Warn(file_, Format("rows are taken from {} and columns from {}; the options row, col and "
                         "value choose others",
                         Spelled(roles.row), Spelled(roles.col)));
    }
  }
  return roles;
}

void ColumnNames::Record(const Roles& roles, TripletSchema& schema) const {
  schema.in_order = roles == Roles{0, 1, width_ > 2 ? std::optional(2) : std::nullopt};
  if (!named()) return;
  const std::string& row = names_[roles.row];
  const std::string& col = names_[roles.col];
  if (row.empty() || col.empty() || row == col) return;
  schema.row = row;
  schema.col = col;
  schema.value = roles.value ? names_[*roles.value] : "";
}

std::string ColumnNames::Described(const Roles& roles) const {
  return Format("row = {}, col = {}, value = {}", Spelled(roles.row), Spelled(roles.col),
                roles.value ? Spelled(*roles.value) : "NULL");
}

bool ColumnNames::HasLabelOption() const {
  const Options options(file_);
  const std::string* name = options.FindText("row_labels");
  return name != nullptr ? Lookup(*name).has_value() : options.HasAny({"row_labels"});
}

std::vector<int64_t> ColumnNames::ChooseListed() const {
  const Options options(file_);
  std::vector<int64_t> chosen(options.HasAny({"columns"}) ? 0 : width_);
  std::iota(chosen.begin(), chosen.end(), 0);
  for (const std::string& name : ListOption(file_, "columns")) {
    const int64_t column = Find(name);
    if (std::ranges::find(chosen, column) != chosen.end()) {
      throw options.Invalid("columns", "a list that names each column once");
    }
    chosen.push_back(column);
  }
  return chosen;
}

GridColumns ColumnNames::ChooseGrid(std::optional<int64_t> likely_labels) const {
  const Options options(file_);
  GridColumns grid{likely_labels, ChooseListed()};
  if (HasLabelOption()) {
    const bool none = *options.Find("row_labels") == FileOptionValue();
    grid.labels = none ? std::nullopt : FromOption("row_labels");
  } else if (options.HasAny({"columns"}) && std::ranges::count(grid.values, likely_labels) > 0) {
    grid.labels.reset();
  }
  if (grid.labels && !options.HasAny({"columns"})) std::erase(grid.values, *grid.labels);
  return grid;
}

std::string ColumnNames::Described(const GridColumns& grid) const {
  std::string text = grid.labels ? "; row labels from column " + Spelled(*grid.labels) : "";
  if (Options(file_).HasAny({"columns"})) {
    text += Format("; values from {} of the {}", grid.values.size(), Counted(width_, "column"));
  }
  return text;
}

Labels ColumnNames::AsLabels(std::span<const int64_t> columns, bool strings) const {
  IdTable ids(file_);
  for (const int64_t column : columns) {
    if (ids.Insert(names_[column])) continue;
    throw HeaderError(
        "several columns are named " + Spelled(column),
        line_ == 0
            ? ""
            : Format("labels must be unique; to read without them, say WITH (skip = {})", line_));
  }
  return ids.ToLabels(strings);
}

int64_t ColumnNames::Counterpart(const ColumnNames& first, int64_t column) const {
  if (named() && first.named()) {
    const std::string& name = first.names_[column];
    return column < width_ && names_[column] == name ? column : Find(name);
  }
  if (width_ == first.width_) return column;
  throw FileError(file_, Format("it has {}, but {} has {}", Counted(width_, "column"),
                                Printable(first.file_.name), first.width_));
}

Roles ColumnNames::Counterpart(const ColumnNames& first, const Roles& roles) const {
  if (first.width_ == 2 && width_ > 2 && !Options(file_).HasAny({"value"})) {
    throw FileError(
        file_,
        Format("it has {} columns, but {} has only pairs", width_, Printable(first.file_.name)),
        "to make every cell 1, say WITH (value = NULL)");
  }
  return {Counterpart(first, roles.row), Counterpart(first, roles.col),
          roles.value ? std::optional(Counterpart(first, *roles.value)) : std::nullopt};
}

GridColumns ColumnNames::Counterpart(const ColumnNames& first, GridColumns grid) const {
  if (width_ != first.width_ && !Options(file_).HasAny({"columns"})) {
    throw FileError(file_,
                    Format("it has {}, but {} has {}", Counted(width_, "column"),
                           Printable(first.file_.name), first.width_),
                    "the option columns chooses those that they share");
  }
  if (grid.labels) grid.labels = Counterpart(first, *grid.labels);
  for (int64_t& column : grid.values) column = Counterpart(first, column);
  return grid;
}

}  // namespace cuboid::formats
