#include "formats/delimited/delimited.h"
#include "formats/delimited/delimited_layouts.h"

namespace cuboid::formats {
namespace {

// Whether the first two columns could be ids: each holds only integers, or else it is text.
// Any line can disprove it, so this may read the whole file.
bool StartsWithIds(DelimitedFile& text) {
  const auto& columns = text.survey().columns;
  const auto holds_values = [](const Survey::Column& column) {
    return column.HasBelow(Content::kFraction) && !column.HasBelow(Content::kText);
  };
  if (holds_values(columns[0]) || holds_values(columns[1])) return false;
  struct Finding {
    bool disproved = false;
  };
  bool disproved = false;
  text.SetHeader(text.options().Flag("header").value_or(false));
  text.Scan<Finding>(
      [&](RecordReader& records, Finding& finding) {
        finding = {};
        while (records.Next()) {
          for (size_t n = 0; n < 2 && n < records.fields().size(); ++n) {
            if (columns[n].HasBelow(Content::kText)) continue;
            const Content content = Classify(records.fields()[n].text, text.decimal());
            finding.disproved |= content == Content::kFraction;
          }
        }
      },
      [&](const Finding& finding) { disproved |= finding.disproved; });
  return !disproved;
}

Layout DetectLayout(DelimitedFile& text) {
  if (const std::optional<Layout> stated = StatedLayout(text.file())) return *stated;
  if (text.survey().dialect.delimiter == "::") return Layout::kTriplets;
  if (HasGridOption(text.file())) return Layout::kGrid;
  const bool may_have_header = text.options().Flag("header") != false;
  if (may_have_header && text.FirstAsNames().IncludeExpected()) return Layout::kTriplets;
  if (text.width() < 2 || text.width() > 4) return Layout::kGrid;
  const bool own_header = may_have_header && text.FirstAsNames().AreOfTriplets();
  // A grid of ours with these column labels has them quoted.
  if (own_header && !text.survey().columns.front().first_quoted) return Layout::kTriplets;
  if (!StartsWithIds(text)) return Layout::kGrid;
  if (own_header) return Layout::kTriplets;
  throw AmbiguousLayout(text.file(), text.width());
}

}  // namespace

OpenedMatrix ReadDelimited(DataFiles files) {
  DelimitedFile first(files.front());
  return DetectLayout(first) == Layout::kGrid ? ReadGrid(first, files) : ReadTriplets(first, files);
}

}  // namespace cuboid::formats
