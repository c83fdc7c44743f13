#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/data/table.h"
#include "formats/base/eight_bytes.h"
#include "formats/io/record_reader.h"

// The types of a table's values in delimited text.
namespace cuboid::formats {

// Of up to 16 digits, without a sign or a leading zero. Nothing for any other field.
[[gnu::always_inline]] inline std::optional<int64_t> ShortInteger(const Field& field) {
  const size_t size = field.text.size();
  if (field.quoted || size == 0 || size > 16 || (field.text[0] == '0' && size > 1))
    return std::nullopt;
  const int head = static_cast<int>(size > 8 ? size - 8 : size);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the buffer is padded
  const uint64_t first = LoadEight(field.text.data());
  if (FirstMark(MarkNonDigits(first)) < head) return std::nullopt;
  if (size <= 8) return ValueOfDigits(first, head);
  const uint64_t last = LoadEight(&field.text[head]);
  if (MarkNonDigits(last) != 0) return std::nullopt;
  return ValueOfDigits(first, head) * 100'000'000 + ValueOfDigits(last, 8);
}

// Finds the narrowest type that holds all of a column's values, and loses nothing of any.
class TypeInference {
 public:
  void Add(const Field& field, char decimal) {
    if (ShortInteger(field)) {
      seen_ |= Bit(Column::Type::kInteger);
    } else {
      AddText(field.text, decimal);
    }
  }
  void AddText(std::string_view text, char decimal);
  // Takes it for text, and so looks at no further value.
  void Stop() { seen_ |= Bit(Column::Type::kText); }
  void Merge(TypeInference other) { seen_ |= other.seen_; }

  // No further value can change that.
  bool is_text() const { return (seen_ & Bit(Column::Type::kText)) != 0; }
  Column::Type type() const;

 private:
  static constexpr unsigned Bit(Column::Type type) { return 1U << static_cast<unsigned>(type); }
  // Integers with a sign. A plus alone makes them ids, such as telephone numbers.
  static constexpr unsigned kPlus = 1U << 8;
  static constexpr unsigned kMinus = 1U << 9;

  unsigned seen_ = 0;
};

}  // namespace cuboid::formats
