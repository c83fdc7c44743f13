#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cuboid {

// One value of a table. `std::monostate` is NULL. A boolean is the integer 0 or 1. A date counts
// the days since 1970-01-01, and a timestamp the microseconds. So it takes a column's type to show
// one.
using Datum = std::variant<std::monostate, double, std::string, int64_t>;
using Row = std::vector<Datum>;

struct Column {
  enum class Type : uint8_t { kNumber, kInteger, kText, kBoolean, kDate, kTimestamp };

  std::string name;
  Type type = Type::kNumber;  // of its values that are not NULL

  bool operator==(const Column&) const = default;
};

// A table that is small enough to hold.
struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;
};

}  // namespace cuboid
