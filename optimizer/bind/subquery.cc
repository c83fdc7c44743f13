#include "optimizer/bind/subquery.h"

#include <optional>

#include "core/base/string_format.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {

void RequireOneColumn(std::span<const Column> columns, std::string_view role) {
  if (columns.size() == 1) return;
  throw Error(ErrorCode::kShape,
              Format("{} must have one column, and this has {}", role, columns.size()),
              columns.size() == 3 ? "matrix(SELECT r, c, v ...) makes a matrix" : "");
}

Datum OnlyValueOf(TableSource& result) {
  RequireOneColumn(result.columns(), "a query that stands for a value");
  std::optional<Datum> value;
  result.ScanRows([&](const Row& row) {
    if (value) {
      throw Error(ErrorCode::kShape, "a query that stands for a value gave more than one row",
                  "IN tests against many values, and LIMIT 1 takes the first");
    }
    value = row.front();
  });
  return value.value_or(Datum());
}

BoundValue BoundScalar(TableSource& result) {
  using enum Column::Type;
  const Datum value = OnlyValueOf(result);
  const Column::Type type = result.columns().front().type;
  if (std::holds_alternative<std::monostate>(value)) return {};
  if (type == kNumber) return {MakeConstant(std::get<double>(value))};
  if (type != kInteger && type != kBoolean) return {TextOf(value, type)};
  const int64_t integer = std::get<int64_t>(value);
  const auto number = static_cast<double>(integer);
  if (std::abs(number) < kExactIntegers) return {MakeConstant(number)};
  return {.value = TextOf(value, type), .long_integer = integer};
}

}  // namespace cuboid
