#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/batch.h"
#include "core/data/integer_array.h"

namespace cuboid {

// One column of a stored table in one row group (docs/storage.md). Whatever its type, it is arrays
// of integers: a float is a decimal or its bits, and a text its place in a dictionary. Immutable.
class ColumnBlock {
 public:
  static constexpr int64_t kMostRows = 1 << 18;

  // `owner` keeps the bytes. Throws unless they are a block of that type and length.
  ColumnBlock(std::string_view bytes, std::shared_ptr<const void> owner, Column::Type type,
              int64_t rows);
  ColumnBlock(const std::shared_ptr<const std::string>& bytes, Column::Type type, int64_t rows)
      : ColumnBlock(*bytes, bytes, type, rows) {}

  std::string_view bytes() const { return bytes_; }
  int64_t longest_text_bytes() const { return longest_text_bytes_; }

  // `out` is new, or of this type. Its texts lie in the block. Throws if that proves damaged.
  void Decode(Range rows, ColumnVector& out) const;
  ColumnVector Decode() const;

 private:
  void ReadDictionary(std::string_view bytes, int64_t size);
  void DecodeValues(Range rows, int64_t* out) const;
  void DecodeValues(Range rows, double* out) const;
  void DecodeValues(Range rows, std::string_view* out) const;

  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
  Column::Type type_;
  int64_t rows_;
  uint8_t decimals_ = 0;
  std::optional<IntegerArray> present_;
  IntegerArray values_;
  std::vector<std::string_view> dictionary_;
  int64_t longest_text_bytes_ = 0;
};

// Makes the bytes of one.
class ColumnEncoder {
 public:
  explicit ColumnEncoder(Column::Type type) : type_(type) {}

  // Throws if a text is not UTF-8.
  void Add(const ColumnVector& column, Range rows);
  // What it holds, and about what it takes once it is decoded.
  int64_t bytes() const {
    return static_cast<int64_t>(sizeof(int64_t) * (values_.size() + text_ends_.size()) +
                                texts_.size());
  }
  // It has had a row. Then it starts afresh.
  std::string Finish();

 private:
  std::string_view TextAt(size_t place) const;
  // Where the text is in the dictionary, to which it is added if need be.
  int64_t PlaceOf(std::string_view text);
  uint32_t& SlotOf(std::string_view text);
  void CoverNulls();

  Column::Type type_;
  std::vector<int64_t> values_;
  std::vector<int64_t> nulls_;  // their rows

  std::string texts_;  // each once
  std::vector<int64_t> text_ends_;
  std::vector<uint32_t> slots_;  // a hash table of their places plus 1
};

}  // namespace cuboid
