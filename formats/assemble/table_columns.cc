#include "formats/assemble/table_columns.h"

#include <algorithm>
#include <string>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/base/words.h"

namespace cuboid::formats {
namespace {

std::string NameAt(const ColumnNames& names, int64_t place) {
  const bool named = names.named() && !names.names()[place].empty();
  return named ? names.names()[place] : Format("column{}", place);
}

std::vector<int64_t> PlacesByName(const DataFile& file, const ColumnNames& names,
                                  std::span<const int64_t> offered,
                                  std::span<const Column> declared) {
  std::vector<int64_t> places;
  places.reserve(declared.size());
  for (const Column& column : declared) {
    std::optional<int64_t> place = names.Lookup(column.name);
    for (size_t n = 0; !place && n < offered.size(); ++n) {
      if (NameAt(names, offered[n]) == Lowercase(column.name)) place = offered[n];
    }
    if (!place || std::ranges::count(offered, *place) == 0 ||
        std::ranges::count(places, *place) > 0) {
      throw FileError(
          file, Format("it gives no column named {}, which the table has", Excerpt(column.name)),
          names.Listed() + (file.unit == "row"
                                ? "; a SELECT from the file can rename or add some"
                                : "; to go by position, say WITH (header = false), and "
                                  "skip = 1 if the first line is a header"));
    }
    places.push_back(*place);
  }
  for (const int64_t place : offered) {
    if (std::ranges::count(places, place) > 0) continue;
    throw FileError(file, Format("the table has no place for its column {}", names.Spelled(place)),
                    "to leave it out, list the others in the option columns, as in "
                    "WITH (columns = 'id, title')");
  }
  return places;
}

void ApplyTypesOption(const DataFile& file, TableColumns& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const Column& column : table.columns) names.push_back(column.name);
  const ColumnNames chosen(file, std::move(names));
  for (const std::string& entry : ListOption(file, "types")) {
    const std::string_view text = entry;
    const size_t space = text.rfind(' ');
    if (space == std::string_view::npos)
      throw Options(file).Invalid("types", "a list such as 'zip text, day date'");
    const int64_t column = chosen.Find(Trimmed(text.substr(0, space)));
    table.columns[column].type = ColumnTypeNamed(text.substr(space + 1));
    table.typed[column] = true;
  }
}

}  // namespace

TableColumns ChooseTableColumns(const DataFile& file, const ColumnNames& names,
                                std::span<const int64_t> offered,
                                std::span<const Column> declared) {
  TableColumns table{{declared.begin(), declared.end()},
                     {offered.begin(), offered.end()},
                     std::vector<bool>(offered.size(), !declared.empty())};
  if (declared.empty()) {
    table.columns.reserve(offered.size());
    for (const int64_t n : offered) table.columns.push_back({NameAt(names, n)});
    ApplyTypesOption(file, table);
  } else if (Options(file).HasAny({"types"})) {
    throw Error(ErrorCode::kArgument, "option types does not apply: the table has its own");
  } else if (names.named()) {
    table.places = PlacesByName(file, names, offered, declared);
  } else if (offered.size() != declared.size()) {
    throw FileError(file,
                    Format("it has {} and no header, but the table has {}",
                           Counted(std::ssize(offered), "column"), declared.size()),
                    "a SELECT from the file can choose among column0, column1 and so on");
  }
  return table;
}

}  // namespace cuboid::formats
