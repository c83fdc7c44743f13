#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace cuboid {

// One value of a table. `std::monostate` is NULL. Integers are ids and counts, which need 64 bits.
using Datum = std::variant<std::monostate, double, std::string, int64_t>;
using Row = std::vector<Datum>;

struct Column {
  enum class Type : uint8_t { kNumber, kInteger, kText };

  std::string name;
  Type type = Type::kNumber;  // of its values that are not NULL
};

// A table that is small enough to hold.
struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;
};

// A table on its way to a client or a file.
class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual const std::vector<Column>& columns() const = 0;
  // Hands over the rows in order. It can be called once.
  virtual void ScanRows(const std::function<void(const Row&)>& consume) = 0;
};

}  // namespace cuboid
