#include "core/data/batch.h"

#include <algorithm>
#include <string>
#include <utility>

namespace cuboid {

Datum ColumnVector::At(int64_t row) const {
  if (IsNull(row)) return {};
  if (!numbers.empty()) return numbers[row];
  if (!integers.empty()) return integers[row];
  return std::string(texts[row]);
}

std::string_view ColumnBuilder::Kept(std::string_view text) {
  if (text.empty()) return {};
  if (!texts_) texts_ = std::make_shared<std::pmr::monotonic_buffer_resource>();
  auto* copy = static_cast<char*>(texts_->allocate(text.size(), 1));
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

void ColumnBuilder::Add(const Datum& datum) {
  const bool is_null = std::holds_alternative<std::monostate>(datum);
  column_.present.push_back(is_null ? 0 : 1);
  WithValueType(type_, [&]<typename T>() {
    T& value = column_.values<T>().emplace_back();
    if (is_null) return;
    if constexpr (std::is_same_v<T, std::string_view>) {
      value = Kept(std::get<std::string>(datum));
    } else {
      value = std::get<T>(datum);
    }
  });
}

ColumnVector ColumnBuilder::Finish() {
  if (std::ranges::count(column_.present, 0) == 0) column_.present = {};
  column_.text_owner = std::exchange(texts_, nullptr);
  return std::exchange(column_, {});
}

Batch BatchOf(std::span<const Column> columns, std::span<const Row> rows) {
  Batch batch{std::ssize(rows)};
  for (size_t n = 0; n < columns.size(); ++n) {
    ColumnBuilder builder(columns[n].type);
    for (const Row& row : rows) builder.Add(row[n]);
    batch.columns.push_back(builder.Finish());
  }
  return batch;
}

void TableSource::ScanRows(const std::function<void(const Row&)>& consume) {
  Row row(columns().size());
  Scan([&](const Batch& batch) {
    for (int64_t at = 0; at < batch.rows; ++at) {
      for (size_t n = 0; n < row.size(); ++n) row[n] = batch.columns[n].At(at);
      consume(row);
    }
  });
}

}  // namespace cuboid
