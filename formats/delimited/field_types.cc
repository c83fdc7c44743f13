#include "formats/delimited/field_types.h"

#include <algorithm>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "formats/base/numbers.h"
#include "formats/base/words.h"

namespace cuboid::formats {
namespace {

// Of a number: 007, or more digits than an integer holds.
bool IsSpelledLikeId(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (text.size() > 1 && text[0] == '0' && is_digit(text[1])) return true;
  return text.size() > 18 && std::ranges::all_of(text, is_digit);
}

// Of a timestamp: a T or a zone, which its type would not keep.
bool HasMarks(std::string_view text) {
  return text[10] != ' ' || text.find_first_of("Zz+-", 11) != std::string_view::npos;
}

// Nothing if the value is missing.
std::optional<Column::Type> TypeOfField(std::string_view text, char decimal) {
  using enum Column::Type;
  if (text.size() >= 10 && text[4] == '-' && text[7] == '-') {
    if (text.size() == 10) return ParseDate(text) ? kDate : kText;
    return ParseTimestamp(text) && !HasMarks(text) ? kTimestamp : kText;
  }
  if (ParsePlainInteger(text)) return kInteger;
  if (text.empty()) return std::nullopt;
  double number = 0;
  if (text.back() > '9' || ParseLeadingNumber(text, decimal, number) != text.size()) {
    if (IsMissing(Trimmed(text))) return std::nullopt;
    if (ValueOfWord(text)) return kBoolean;
    if (!ParseNumber(text, decimal)) return kText;
  }
  return IsSpelledLikeId(text) ? kText : kNumber;
}

}  // namespace

void TypeInference::AddText(std::string_view text, char decimal) {
  const std::optional<Column::Type> type = TypeOfField(text, decimal);
  if (!type) return;
  if (type == Column::Type::kInteger && text.starts_with('-')) seen_ |= kMinus;
  constexpr size_t kLongestSignedCount = 9;  // beyond it, +4917012345 is likely a telephone number
  const bool has_plus = type == Column::Type::kNumber && text.starts_with('+') &&
                        text.size() > kLongestSignedCount && ParseInteger(text);
  seen_ |= has_plus ? kPlus : Bit(*type);
}

Column::Type TypeInference::type() const {
  using enum Column::Type;
  const auto is_within = [&](unsigned types) { return (seen_ & ~(types | kMinus)) == 0; };
  for (const Column::Type type : {kInteger, kBoolean, kDate}) {
    if (is_within(Bit(type))) return type;
  }
  if (is_within(Bit(kInteger) | Bit(kNumber) | kPlus))
    return (seen_ & (Bit(kNumber) | kMinus)) != 0 ? kNumber : kText;
  return is_within(Bit(kDate) | Bit(kTimestamp)) ? kTimestamp : kText;
}

}  // namespace cuboid::formats
