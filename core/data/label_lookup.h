#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/data/batch.h"
#include "core/data/label_reader.h"

namespace cuboid {

// The labels of an axis, for a query's threads. It reads a few from their pages. Once it has been
// asked for many, it holds them all. Thread-safe.
class LabelLookup : public std::enable_shared_from_this<LabelLookup> {
 public:
  explicit LabelLookup(LabelReader reader) : reader_(std::move(reader)) {}

  Column::Type type() const {
    return reader_.are_strings() ? Column::Type::kText : Column::Type::kInteger;
  }
  int64_t size() const { return reader_.size(); }

  // The label at each of the positions, and NULL for a NULL.
  void Gather(const ColumnVector& positions, ColumnVector& labels);
  // The position of each of `wanted`, or `Labels::kNotFound`.
  std::vector<int64_t> FindAll(const Labels& wanted);

 private:
  std::mutex mutex_;
  LabelReader reader_;
  int64_t gathered_ = 0;
  std::optional<Labels> all_;
};
using LabelLookupPtr = std::shared_ptr<LabelLookup>;

}  // namespace cuboid
