#include "optimizer/bind/listed_ids.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/ids.h"
#include "optimizer/bind/subquery.h"

namespace cuboid {
namespace {

Labels ReadIds(TableSource& result, bool skips_nulls, const std::string& role) {
  RequireOneColumn(result.columns(), "a query that lists ids");
  const Column& column = result.columns().front();
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
  ColumnVector room;
  result.Scan([&](const Batch& batch) {
    const ColumnVector& ids = AsIds(batch.columns.front(), column, room);
    for (int64_t row = 0; row < batch.rows; ++row) {
      if (ids.IsNull(row)) {
        if (skips_nulls) continue;
        throw Error(ErrorCode::kArgument, role + " has a NULL, which is no id",
                    "leave it out with WHERE ... IS NOT NULL");
      }
      if (IdsAreStrings(column.type)) {
        strings.emplace_back(ids.texts[row]);
      } else {
        integers.push_back(ids.integers[row]);
      }
    }
  });
  return IdsAreStrings(column.type) ? Labels(std::move(strings)) : Labels(std::move(integers));
}

// As `LabelReader::FindAll`, for ids of the labels' type that may repeat.
std::vector<int64_t> FindWithRepeats(const Labels& ids, LabelReader& labels) {
  if (!ids.Repeated()) return labels.FindAll(ids);
  return ids.Visit([&]<typename T>(const std::vector<T>& all) {
    std::vector<T> distinct = all;
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    const std::vector<int64_t> found = labels.FindAll(Labels(distinct));
    std::vector<int64_t> positions;
    positions.reserve(all.size());
    for (const T& id : all)
      positions.push_back(found[std::ranges::lower_bound(distinct, id) - distinct.begin()]);
    return positions;
  });
}

std::vector<int64_t> FindIntegers(const Labels& ids, const Axis& axis, BindContext& context) {
  if (!axis.labels()) {
    std::vector<int64_t> positions = ids.integers();
    std::ranges::replace_if(
        positions, [&](int64_t id) { return id < 0 || id >= axis.length(); }, Labels::kNotFound);
    return positions;
  }
  LabelReader labels = context.OpenLabels(axis.labels());
  if (!labels.are_strings()) return FindWithRepeats(ids, labels);
  std::vector<std::string> spelled;
  spelled.reserve(ids.size());
  for (const int64_t id : ids.integers()) spelled.push_back(std::to_string(id));
  return FindWithRepeats(Labels(std::move(spelled)), labels);
}

std::vector<int64_t> FindStrings(const Labels& ids, const Axis& axis, BindContext& context) {
  if (axis.labels() && axis.labels()->are_strings) {
    LabelReader labels = context.OpenLabels(axis.labels());
    return FindWithRepeats(ids, labels);
  }
  std::vector<int64_t> integers;
  std::vector<int64_t> places;  // of those among the ids
  for (int64_t n = 0; n < ids.size(); ++n) {
    if (const std::optional<int64_t> integer = ParsePlainInteger(ids.strings()[n])) {
      integers.push_back(*integer);
      places.push_back(n);
    } else if (!axis.labels() && axis.length() > 0) {
      throw Error(ErrorCode::kArgument, Format("{} have no labels, and {} is no position",
                                               Describe(axis), Printable(Spelled(ids[n]))));
    }
  }
  const std::vector<int64_t> found = FindIntegers(Labels(std::move(integers)), axis, context);
  std::vector<int64_t> positions(ids.size(), Labels::kNotFound);
  for (size_t n = 0; n < found.size(); ++n) positions[places[n]] = found[n];
  return positions;
}

}  // namespace

ListedIds FindListedIds(const Arguments& arguments, const Axis& axis, RowsNeeded needed) {
  const char* parameter = axis.is_rows ? "rows" : "cols";
  const BoundValue& given = arguments[parameter];
  return PointingAt(given.position, [&] {
    Labels ids = ReadIds(*given.rows(needed), /*skips_nulls=*/needed != RowsNeeded::kInOrder,
                         arguments.Role(parameter));
    std::vector<int64_t> positions = ids.are_strings()
                                         ? FindStrings(ids, axis, arguments.context())
                                         : FindIntegers(ids, axis, arguments.context());
    return ListedIds{std::move(ids), std::move(positions)};
  });
}

}  // namespace cuboid
