#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Dates as days since 1970-01-01, and timestamps as microseconds since then in UTC, to and from the
// text of ISO 8601.
namespace cuboid {

inline constexpr int64_t kMicrosecondsPerDay = 86'400'000'000;

// "2024-01-31".
std::optional<int64_t> ParseDate(std::string_view text);
// A date, and perhaps " 23:59", ":59", ".999999" and a zone, such as "Z" or "+01:00". A T may stand
// for the space.
std::optional<int64_t> ParseTimestamp(std::string_view text);

std::string FormatDate(int64_t days);
// With a fraction of a second only if it has one.
std::string FormatTimestamp(int64_t microseconds);

// The day on which it falls.
constexpr int64_t DateOf(int64_t microseconds) {
  return microseconds / kMicrosecondsPerDay - (microseconds % kMicrosecondsPerDay < 0 ? 1 : 0);
}

}  // namespace cuboid
