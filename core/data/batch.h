#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/data/table.h"

// Tables as they move: some rows at a time, column by column.
namespace cuboid {

// Calls `visit.operator()<T>()` with the type in which a batch holds such values.
decltype(auto) WithValueType(Column::Type type, const auto& visit) {
  if (type == Column::Type::kNumber) return visit.template operator()<double>();
  if (type == Column::Type::kText) return visit.template operator()<std::string_view>();
  return visit.template operator()<int64_t>();
}

// One column's values in some rows, in the member that suits its type. The other two are empty.
// The place of a NULL holds any value, but no text that cannot be read.
struct ColumnVector {
  std::vector<double> numbers;
  std::vector<int64_t> integers;
  std::vector<std::string_view> texts;     // in UTF-8
  std::vector<uint8_t> present;            // 0 for a NULL; it may be empty if there is none
  std::shared_ptr<const void> text_owner;  // so that a copy can be kept

  template <typename T>
  std::vector<T>& values() {
    if constexpr (std::is_same_v<T, double>) {
      return numbers;
    } else if constexpr (std::is_same_v<T, int64_t>) {
      return integers;
    } else {
      return texts;
    }
  }
  template <typename T>
  const std::vector<T>& values() const {
    return const_cast<ColumnVector&>(*this).values<T>();
  }

  bool IsNull(int64_t row) const { return !present.empty() && present[row] == 0; }
  Datum At(int64_t row) const;
};

struct Batch {
  int64_t rows = 0;
  std::vector<ColumnVector> columns;
};
// The batch is lent for the call.
using BatchSink = std::function<void(const Batch&)>;

// Makes a column value by value. It copies their texts.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Column::Type type) : type_(type) {}

  // It is NULL, or of the column's type.
  void Add(const Datum& datum);
  // Starts afresh.
  ColumnVector Finish();

 private:
  std::string_view Kept(std::string_view text);

  Column::Type type_;
  ColumnVector column_;
  std::shared_ptr<std::pmr::monotonic_buffer_resource> texts_;
};

Batch BatchOf(std::span<const Column> columns, std::span<const Row> rows);

// A table on its way from a file or a query, to a client, a file or the workers.
class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual const std::vector<Column>& columns() const = 0;
  // Hands over the rows in order, in batches that are not empty. It can be called once.
  virtual void Scan(const BatchSink& consume) = 0;

  void ScanRows(const std::function<void(const Row&)>& consume);
};

}  // namespace cuboid
