#include "core/data/conversion.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/calendar.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/narrowing.h"

namespace cuboid {
namespace {

using enum Column::Type;

// Each type's own name comes first.
constexpr auto kColumnTypes =
    std::to_array<std::pair<std::string_view, Column::Type>>({{"float64", kNumber},
                                                              {"double", kNumber},
                                                              {"float", kNumber},
                                                              {"real", kNumber},
                                                              {"integer", kInteger},
                                                              {"int", kInteger},
                                                              {"int64", kInteger},
                                                              {"bigint", kInteger},
                                                              {"text", kText},
                                                              {"varchar", kText},
                                                              {"string", kText},
                                                              {"boolean", kBoolean},
                                                              {"bool", kBoolean},
                                                              {"date", kDate},
                                                              {"timestamp", kTimestamp},
                                                              {"datetime", kTimestamp}});

bool IsTemporal(Column::Type type) { return type == kDate || type == kTimestamp; }

std::optional<int64_t> ParseBoolean(std::string_view text) {
  const std::string word = Lowercase(text);
  if (word == "true" || word == "t" || word == "yes" || word == "1") return 1;
  if (word == "false" || word == "f" || word == "no" || word == "0") return 0;
  return std::nullopt;
}

std::string_view WithoutPadding(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::string_view WithoutPlus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

// The nearest value of a type that is not text, if there is one.
std::optional<Datum> Nearest(const Datum& datum, Column::Type from, Column::Type to) {
  if (from == kText) return ParseDatum(std::get<std::string>(datum), to);
  if (from == kNumber) {
    const double number = std::get<double>(datum);
    if (std::isnan(number)) return std::nullopt;
    if (to == kBoolean) return int64_t{number != 0};
    if (number < -0x1p63 || number >= 0x1p63) return std::nullopt;
    return static_cast<int64_t>(std::nearbyint(number));
  }
  int64_t integer = std::get<int64_t>(datum);
  if (to == kNumber) return static_cast<double>(integer);
  if (to == kBoolean) return int64_t{integer != 0};
  if (to == kDate) return DateOf(integer);
  if (to == kTimestamp && __builtin_mul_overflow(integer, kMicrosecondsPerDay, &integer))
    return std::nullopt;
  return integer;
}

}  // namespace

std::string_view NameOf(Column::Type type) {
  return std::ranges::find(kColumnTypes, type, [](auto entry) { return entry.second; })->first;
}

Column::Type ColumnTypeNamed(std::string_view name) {
  const std::string wanted = Lowercase(name);
  for (const auto& [spelling, type] : kColumnTypes) {
    if (spelling == wanted) return type;
  }
  throw Error(ErrorCode::kName, Format("there is no column type named {}", name),
              "the types are integer, float64, text, boolean, date and timestamp");
}

std::string TextOf(const Datum& datum, Column::Type type) {
  if (type == kText) return std::get<std::string>(datum);
  if (type == kNumber) return FormatNumber(std::get<double>(datum));
  const int64_t integer = std::get<int64_t>(datum);
  if (type == kBoolean) return integer != 0 ? "true" : "false";
  if (type == kDate) return FormatDate(integer);
  return type == kTimestamp ? FormatTimestamp(integer) : std::to_string(integer);
}

std::optional<Datum> ParseDatum(std::string_view text, Column::Type type) {
  if (type == kText) return std::string(text);
  text = WithoutPadding(text);
  if (type == kNumber) return ParseNumber<double>(WithoutPlus(text));
  if (type == kInteger) return ParseNumber<int64_t>(WithoutPlus(text));
  if (type == kBoolean) return ParseBoolean(text);
  return type == kDate ? ParseDate(text) : ParseTimestamp(text);
}

bool IsConvertible(Column::Type from, Column::Type to) {
  return from == kText || to == kText || IsTemporal(from) == IsTemporal(to);
}

std::optional<Datum> ExactlyConverted(const Datum& datum, Column::Type from, Column::Type to) {
  if (from == to) return datum;
  std::optional<Datum> nearest = Nearest(datum, from, to);
  return nearest && Nearest(*nearest, to, from) == datum ? nearest : std::nullopt;
}

Datum Converted(const Datum& datum, Column::Type from, Column::Type to, bool may_round) {
  if (from == to || std::holds_alternative<std::monostate>(datum)) return datum;
  if (to == kText) return TextOf(datum, from);
  const auto shown = [&] {
    constexpr size_t kLongestBytes = 60;
    const std::string text = Printable(Abridged(TextOf(datum, from), kLongestBytes));
    return from == kText ? Quoted(text) : text;
  };
  const std::optional<Datum> nearest = Nearest(datum, from, to);
  if (!nearest) {
    throw Error(ErrorCode::kArgument, Format("cannot convert {} to {}", shown(), NameOf(to)),
                IsTemporal(to) ? "write it like '2024-01-31' or '2024-01-31 23:59:00'" : "");
  }
  if (may_round || from == kText || Nearest(*nearest, to, from) == datum) return *nearest;
  throw Error(ErrorCode::kArgument, Format("{} would be rounded as {}", shown(), NameOf(to)),
              Format("CAST(... AS {}) rounds it", NameOf(to)));
}

}  // namespace cuboid
