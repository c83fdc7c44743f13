#include "optimizer/bind/subquery.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"
#include "core/data/relation.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {

void RequireOneColumn(std::span<const Column> columns, std::string_view role) {
  if (columns.size() == 1) return;
  throw Error(ErrorCode::kShape,
              Format("{} must have one column, and this has {}", role, columns.size()),
              columns.size() == 3 ? "matrix(SELECT r, c, v ...) makes a matrix" : "");
}

Error SeveralRowsForOneValue() {
  return {ErrorCode::kShape, "a query that stands for a value gave more than one row",
          "IN tests against many values, and LIMIT 1 takes the first"};
}

Datum OnlyValueOf(TableSource& result) {
  RequireOneColumn(result.columns(), "a query that stands for a value");
  std::optional<Datum> value;
  result.ScanRows([&](const Row& row) {
    if (value) throw SeveralRowsForOneValue();
    value = row.front();
  });
  return value.value_or(Datum());
}

BoundValue BoundScalar(const RowSet& query) {
  const std::unique_ptr<TableSource> result = query(RowsNeeded::kInAnyOrder);
  const Datum value = OnlyValueOf(*result);
  return BoundDatum(value, result->columns().front().type);
}

BoundValue BoundDatum(const Datum& value, Column::Type type) {
  using enum Column::Type;
  if (std::holds_alternative<std::monostate>(value)) return {};
  if (type == kNumber) return {MakeConstant(std::get<double>(value))};
  if (type != kInteger && type != kBoolean) return {TextOf(value, type)};
  const int64_t integer = std::get<int64_t>(value);
  const auto number = static_cast<double>(integer);
  if (std::abs(number) < kExactIntegers) return {MakeConstant(number)};
  return {.value = TextOf(value, type), .long_integer = integer};
}

NodePtr HasRows(const RowSet& query) {
  bool any = false;
  query(RowsNeeded::kAnyOne)->Scan([&](const Batch&) { any = true; });
  return MakeConstant(any ? 1 : 0);
}

NodePtr MatrixOfRows(const RowSet& query, BindContext& context) {
  return MakeSource(context.UploadRows(*query(RowsNeeded::kInAnyOrder)), "matrix(…)");
}

std::unique_ptr<TableSource> RowsOfList(std::vector<Datum> list, std::string name) {
  using enum Column::Type;
  const auto any_is = [&]<typename T>() {
    return std::ranges::any_of(list,
                               [](const Datum& one) { return std::holds_alternative<T>(one); });
  };
  Column::Type type = any_is.operator()<double>() ? kNumber : kInteger;
  if (any_is.operator()<std::string>()) type = kText;
  ColumnBuilder column(type);
  for (Datum& value : list) {
    if (const auto* number = std::get_if<double>(&value); number != nullptr && type == kText)
      value = SpellAsId(*number);
    const Column::Type own = std::holds_alternative<int64_t>(value) ? kInteger : type;
    column.Add(Converted(value, own, type, /*may_round=*/false));
  }
  return SourceOf(HoldBatches({{std::move(name), type}}, {{std::ssize(list), {column.Finish()}}}));
}

}  // namespace cuboid
