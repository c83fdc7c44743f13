#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/data/batch.h"
#include "core/data/label_reader.h"
#include "core/data/label_table.h"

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
  // Whether they are known to be in sorted order.
  bool ascends() const;

  // The label at each of the positions, and NULL for a NULL.
  void Gather(const ColumnVector& positions, ColumnVector& labels);
  // Likewise, each label's place among all in sorted order.
  void GatherRanks(const ColumnVector& positions, ColumnVector& ranks);
  // The position of each of the labels, and NULL if it has none. An integer may come as its text.
  void Locate(const ColumnVector& labels, ColumnVector& positions);
  bool HasLabelsOf(const LabelLookup& other) const { return reader_.set() == other.reader_.set(); }

 private:
  std::vector<int64_t> FindAll(const Labels& wanted);

  std::mutex mutex_;
  LabelReader reader_;
  int64_t gathered_ = 0;
  int64_t sought_ = 0;
  std::optional<Labels> all_;
  std::vector<int64_t> ranks_;
  std::variant<std::monostate, LabelTable<int64_t>, LabelTable<std::string>> table_;  // of those
};
using LabelLookupPtr = std::shared_ptr<LabelLookup>;

}  // namespace cuboid
