#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>

#include "core/data/batch.h"

namespace cuboid::formats {

// Makes batches, one after another in the same buffers. It copies texts.
class BatchBuilder {
 public:
  void Start(std::span<const Column> columns) {
    columns_ = columns;
    texts_ = std::make_shared<std::pmr::monotonic_buffer_resource>();
    batch_.columns.resize(columns.size());
    for (size_t n = 0; n < columns.size(); ++n) {
      ColumnVector& column = batch_.columns[n];
      WithValueType(columns[n].type, [&]<typename T>() { column.values<T>().clear(); });
      column.present.clear();
      if (columns[n].type == Column::Type::kText) column.text_owner = texts_;
    }
  }

  void Add(size_t column, int64_t integer) { batch_.columns[column].integers.push_back(integer); }
  void Add(size_t column, double number) { batch_.columns[column].numbers.push_back(number); }
  void Add(size_t column, std::string_view text) {
    char* copy = text.empty() ? nullptr : static_cast<char*>(texts_->allocate(text.size(), 1));
    std::ranges::copy(text, copy);
    batch_.columns[column].texts.emplace_back(copy, text.size());
  }
  void AddNull(size_t column) {
    ColumnVector& vector = batch_.columns[column];
    WithValueType(columns_[column].type, [&]<typename T>() {
      vector.present.resize(vector.values<T>().size(), 1);
      vector.present.push_back(0);
      vector.values<T>().emplace_back();
    });
  }

  // All of a column at once, of which none is NULL.
  template <typename T>
  void Fill(size_t column, std::span<const std::optional<T>> values) {
    std::vector<T>& filled = batch_.columns[column].values<T>();
    filled.resize(values.size());
    std::ranges::transform(values, filled.begin(),
                           [](const std::optional<T>& value) { return value.value_or(0); });
  }

  // Every column has that many values by now.
  void Finish(int64_t rows) {
    batch_.rows = rows;
    for (ColumnVector& column : batch_.columns) {
      if (!column.present.empty()) column.present.resize(rows, 1);
    }
  }
  const Batch& batch() const { return batch_; }

 private:
  std::span<const Column> columns_;
  Batch batch_;
  std::shared_ptr<std::pmr::monotonic_buffer_resource> texts_;
};

}  // namespace cuboid::formats
