#include "formats/delimited/table_header.h"

#include <algorithm>
#include <filesystem>

#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/exchange/file_list.h"

namespace cuboid::formats {
namespace {

bool StartsWithNumber(const Survey::Column& column) {
  return column.FirstIs(Content::kInteger) || column.FirstIs(Content::kFraction);
}

// It has quotes that nothing in it calls for, and that the values below lack.
bool QuotesName(const Survey::Column& column) {
  return column.first_quoted && column.bare_value_below && !column.first.empty() &&
         column.first.find_first_of(",;:| \t\r\n\"#%") == std::string::npos;
}

bool HasPattern(const Survey::Column& column) { return !column.pattern_below.value_or("").empty(); }
bool KeepsPattern(const Survey::Column& column) {
  return HasPattern(column) && column.pattern_below == PatternOf(column.first);
}
bool BreaksPattern(const Survey::Column& column) {
  return HasPattern(column) && column.FirstIs(Content::kText) && !KeepsPattern(column);
}

// By its whole name: marker_genes.tsv is somebody's own.
bool Is10xLabelFile(const DataFile& file) {
  const std::string name = std::filesystem::path(file.name).filename();
  return TenXPartOf(name) != TenXPart::kNone && TenXPartOf(name.substr(1)) == TenXPart::kNone;
}

// The surer signs come first.
bool LooksLikeHeader(const Survey& survey, const DataFile& file) {
  const auto any = [&](auto test) { return std::ranges::any_of(survey.columns, test); };
  if (any(&Survey::Column::NamesNumbers) || any(QuotesName)) return true;
  if (survey.dialect.delimiter == "::" || any(StartsWithNumber) || any(KeepsPattern)) return false;
  return any(BreaksPattern) || !(any(&Survey::Column::first_recurs) || Is10xLabelFile(file));
}

}  // namespace

bool TableHasHeader(const DelimitedFile& text, std::span<const cuboid::Column> declared) {
  if (const std::optional<bool> header = text.options().Flag("header")) return *header;
  const Survey& survey = text.survey();
  if (survey.short_header || text.options().HasAny({"columns"})) return true;
  bool has_value = false;
  for (size_t n = 0; n < std::min(declared.size(), survey.columns.size()); ++n) {
    const std::string& first = survey.columns[n].first;
    const auto name = [](const cuboid::Column& column) { return Lowercase(column.name); };
    if (std::ranges::count(declared, Lowercase(first), name) > 0) return true;
    has_value |=
        declared[n].type != cuboid::Column::Type::kText && ParseDatum(first, declared[n].type);
  }
  return !has_value && LooksLikeHeader(survey, text.file());
}

}  // namespace cuboid::formats
