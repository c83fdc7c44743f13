#include <algorithm>
#include <array>

#include "core/format.h"
#include "formats/delimited.h"
#include "formats/delimited_file.h"
#include "formats/messages.h"

namespace cuboid::formats {
namespace {

bool HasOwnHeader(const DelimitedFile& table) {
  constexpr std::array<std::string_view, 3> kNames = {"row", "col", "value"};
  return table.options().Flag("header") != false &&
         std::ranges::equal(table.columns(), kNames, {}, &DelimitedFile::Column::first);
}

// Whether the first two columns could be ids: each holds only integers, or else it is text.
// Any line can disprove it, so this may read the whole file.
bool StartsWithIds(const DelimitedFile& table) {
  RecordReader records = table.Body(table.options().Flag("header").value_or(false));
  while (records.Next()) {
    for (size_t n = 0; n < 2 && n < records.fields().size(); ++n) {
      if (table.columns()[n].HasBelow(Content::kText)) continue;
      const Content content = Classify(records.fields()[n].text, table.dialect().decimal);
      if (content == Content::kFraction) return false;
    }
  }
  return true;
}

bool IsTriplets(const DelimitedFile& table) {
  const Options options = table.options();
  if (const auto layout = options.Choice("layout", {"grid", "triplets"})) {
    return layout == "triplets";
  }
  if (options.HasAny({"row", "col", "square", "index_base", "value", "shape", "duplicates"}) ||
      table.dialect().delimiter == "::") {
    return true;
  }
  if (options.HasAny({"columns", "row_labels"})) return false;
  // A grid of ours with these column labels has them quoted.
  if (HasOwnHeader(table) && !table.columns().front().first_quoted) return true;
  if (table.width() < 2 || table.width() > 4 || !StartsWithIds(table)) return false;
  if (HasOwnHeader(table)) return true;
  throw FileError(
      table.file(),
      Format("its {} columns could be a grid of values, or one cell a line", table.width()),
      "say which: WITH (layout = 'grid') or WITH (layout = 'triplets')");
}

}  // namespace

OpenedMatrix ReadDelimited(const MatrixFile& file) {
  const DelimitedFile table(file);
  return IsTriplets(table) ? ReadTriplets(table) : ReadGrid(table);
}

}  // namespace cuboid::formats
