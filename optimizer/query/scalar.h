#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "core/data/table.h"

namespace cuboid {

// A `Datum` whose text something else owns: a label reader, a joined table or the query itself.
// No formula makes text, so a scalar is valid for as long as its query, and can be copied as bytes.
using Scalar = std::variant<std::monostate, double, std::string_view, int64_t>;

inline Scalar ScalarOf(const Datum& datum) {
  return std::visit([](const auto& value) { return Scalar(value); }, datum);
}

inline bool IsNull(const Scalar& scalar) { return scalar.index() == 0; }

inline bool IsNullOrNan(const Scalar& scalar) {
  const auto* number = std::get_if<double>(&scalar);
  return number != nullptr ? std::isnan(*number) : IsNull(scalar);
}

// Of a number or an integer.
template <typename T = double>
T NumberIn(const Scalar& scalar) {
  const auto* number = std::get_if<double>(&scalar);
  return number != nullptr ? static_cast<T>(*number) : static_cast<T>(std::get<int64_t>(scalar));
}

inline bool IsTrue(const Scalar& scalar) { return !IsNull(scalar) && NumberIn(scalar) != 0; }

// Two texts byte by byte, or two numbers exactly. NULL and NaN are unordered.
inline std::partial_ordering Compare(const Scalar& a, const Scalar& b) {
  if (IsNull(a) || IsNull(b)) return std::partial_ordering::unordered;
  if (a.index() == b.index()) return a <=> b;
  return NumberIn<long double>(a) <=> NumberIn<long double>(b);
}

// For sorting: in either direction NaN comes after the rest, and NULL after that.
inline std::weak_ordering Order(const Scalar& a, const Scalar& b, bool descending = false) {
  const std::partial_ordering order = descending ? Compare(b, a) : Compare(a, b);
  if (std::is_lt(order)) return std::weak_ordering::less;
  if (std::is_gt(order)) return std::weak_ordering::greater;
  if (std::is_eq(order)) return std::weak_ordering::equivalent;
  const auto lateness = [](const Scalar& x) {
    return IsNull(x) ? 2 : static_cast<int>(IsNullOrNan(x));
  };
  return lateness(a) <=> lateness(b);
}

// What formulas are evaluated on: a cell, the row that each join found for it, and then the
// aggregates of its group.
using Tuple = std::span<const Scalar>;
inline constexpr size_t kRowField = 0;
inline constexpr size_t kColField = 1;
inline constexpr size_t kValueField = 2;
inline constexpr size_t kFirstJoinField = 3;

}  // namespace cuboid
