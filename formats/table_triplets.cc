#include "formats/table_triplets.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/ids.h"
#include "core/data/narrowing.h"
#include "formats/assemble/columns.h"
#include "formats/assemble/duplicates.h"
#include "formats/assemble/triplet_collector.h"

namespace cuboid {
namespace formats {
namespace {

constexpr size_t kValueColumn = 2;

void RequireTripletColumns(std::span<const Column> columns) {
  using enum Column::Type;
  if (columns.size() != 2 && columns.size() != 3) {
    throw Error(
        ErrorCode::kShape,
        Format("a query that gives cells must have two or three columns, and this has {}",
               columns.size()),
        "they are the row's id, the column's id and the value, which is 1 if it is left out");
  }
  const Column& last = columns.back();
  if (columns.size() == 2 || !IdsAreStrings(last.type) || last.type == kBoolean) return;
  throw Error(ErrorCode::kArgument,
              Format("the values of a matrix are numbers, and the column {} has the type {}",
                     Printable(last.name), NameOf(last.type)),
              "the ids come first, and the value last");
}

TripletRules RulesForColumns(std::span<const Column> columns, const DataFile& whole) {
  TripletRules rules = TripletRules::Of(whole);
  for (const int axis : {0, 1}) rules.axes[axis].strings = IdsAreStrings(columns[axis].type);
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  Roles roles;
  if (columns.size() > kValueColumn) roles.value = kValueColumn;
  ColumnNames(whole, std::move(names)).Record(roles, rules.schema);
  return rules;
}

class TableTriplets {
 public:
  TableTriplets(std::span<const Column> columns, const DataFile& whole)
      : columns_(columns), whole_(whole), collector_(whole, RulesForColumns(columns, whole)) {}

  void Add(const Batch& batch) {
    const ColumnVector* values = columns_.size() > kValueColumn ? &batch.columns.back() : nullptr;
    rows_.clear();
    for (int64_t row = 0; row < batch.rows; ++row) {
      if (values == nullptr || !values->IsNull(row)) rows_.push_back(row);
    }
    triplets_.Clear();
    for (const int64_t row : rows_)
      triplets_.AddValue(values != nullptr ? ValueAt(*values, row) : 1);
    for (int64_t row = 0; values != nullptr && std::ssize(rows_) < batch.rows; ++row) {
      if (values->IsNull(row)) rows_.push_back(row);
    }
    for (const int axis : {0, 1}) AddIds(axis, batch.columns[axis]);
    collector_.Add(triplets_, whole_);
  }

  std::unique_ptr<MatrixSource> Finish() && {
    try {
      return std::move(collector_).Finish(ElementType::kFloat64, {}).source;
    } catch (const RepeatedCellError& error) {
      throw Error(ErrorCode::kArgument, error.what(),
                  "GROUP BY 1, 2 makes one of them, with sum, avg or max for the value");
    }
  }

 private:
  double ValueAt(const ColumnVector& values, int64_t row) const {
    const Column& column = columns_.back();
    if (column.type == Column::Type::kNumber) return values.numbers[row];
    const int64_t integer = values.integers[row];
    if (FitsFloat64(integer)) return static_cast<double>(integer);
    return std::get<double>(
        Converted(integer, column.type, Column::Type::kNumber, /*may_round=*/false));
  }

  void AddIds(int axis, const ColumnVector& values) {
    const Column& column = columns_[axis];
    if (std::ranges::count(values.present, 0) > 0) {
      throw Error(ErrorCode::kArgument,
                  Format("the column {} has a NULL, which is no id", Printable(column.name)),
                  "leave such rows out with WHERE ... IS NOT NULL, or name them with coalesce");
    }
    const ColumnVector& ids = AsIds(values, column, room_);
    IdList& list = triplets_.ids(axis);
    if (IdsAreStrings(column.type)) {
      for (const int64_t row : rows_) list.Add(ids.texts[row]);
    } else {
      for (const int64_t row : rows_) list.AddInteger(ids.integers[row]);
    }
  }

  std::span<const Column> columns_;
  DataFile whole_;
  TripletCollector collector_;
  TripletBatch triplets_;
  std::vector<int64_t> rows_;  // of the batch: those with a value, and then the others
  ColumnVector room_;
};

}  // namespace
}  // namespace formats

std::unique_ptr<MatrixSource> AssembleTriplets(TableSource& table, const FileRequest& request) {
  formats::RequireTripletColumns(table.columns());
  formats::TableTriplets triplets(table.columns(), formats::WholeOf(request));
  table.Scan([&](const Batch& batch) { triplets.Add(batch); });
  return std::move(triplets).Finish();
}

}  // namespace cuboid
