#include "server/catalog/history_text.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>

#include "core/base/calendar.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

struct TimeUnit {
  std::string_view name;
  std::chrono::microseconds length;
};

// A month and a year are the longest of their kind, so nothing goes early.
constexpr auto kTimeUnits = std::to_array<TimeUnit>({{"year", 366 * 24h},
                                                     {"month", 31 * 24h},
                                                     {"week", 7 * 24h},
                                                     {"day", 24h},
                                                     {"hour", 1h},
                                                     {"minute", 1min},
                                                     {"second", 1s}});

Error NoRetention(std::string_view text) {
  return {ErrorCode::kArgument,
          Format("history must be a number of versions or a length of time, not {}",
                 Printable(Abridged(text, 40))),
          "write 10, or 0 for none, or a number of seconds, minutes, hours, days, weeks, months or "
          "years, such as '7 days'"};
}

}  // namespace

std::string FormatCommitTime(Timestamp time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E6SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

Timestamp ParseCommitTime(std::string_view text) {
  if (const auto time = ParseTimestamp(text)) return Timestamp(std::chrono::microseconds(*time));
  throw Error(ErrorCode::kArgument, Printable(Quoted(Abridged(text, 40))) + " is not a timestamp",
              "write '2027-01-02 10:00:00', which is in UTC, or add an offset such as +01:00");
}

std::string FormatRetention(const Retention& retention) {
  if (retention.age == 0us) return Counted(retention.versions, "version");
  const auto* unit = std::ranges::find_if(kTimeUnits, [&](const TimeUnit& candidate) {
    return candidate.length <= 24h && retention.age % candidate.length == 0us;
  });
  if (unit != kTimeUnits.end()) return Counted(retention.age / unit->length, unit->name);
  return FormatNumber(std::chrono::duration<double>(retention.age).count()) + " seconds";
}

Retention ParseRetention(std::string_view text) {
  const std::string lower = Lowercase(absl::StripAsciiWhitespace(text));
  const size_t cut = std::min(lower.find_first_not_of("0123456789.e+"), lower.size());
  const std::optional<double> amount = ParseNumber<double>(std::string_view(lower).substr(0, cut));
  std::string_view name = absl::StripAsciiWhitespace(std::string_view(lower).substr(cut));
  if (name.size() > 1 && name.ends_with('s')) name.remove_suffix(1);
  if (!amount) throw NoRetention(text);

  if (name.empty() || name == "version") {
    if (*amount != std::floor(*amount)) throw NoRetention(text);
    return {.versions = static_cast<int64_t>(std::min<double>(*amount, kMostVersions))};
  }
  const auto* unit = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
  if (unit == kTimeUnits.end()) throw NoRetention(text);
  using Exact = std::chrono::duration<double, std::micro>;
  return {.age = std::chrono::ceil<std::chrono::microseconds>(
              std::min<Exact>(*amount * unit->length, kLongestRetention))};
}

}  // namespace cuboid
