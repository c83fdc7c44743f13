#include "core/base/calendar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

namespace cuboid {
namespace {

constexpr int64_t kMicrosecondsPerSecond = 1'000'000;
constexpr int64_t kMicrosecondsPerMinute = 60 * kMicrosecondsPerSecond;
constexpr size_t kDateBytes = 10;

// Takes the parts of a time off the front of its text, and remembers whether one was amiss.
class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  bool is_whole() const { return at_end() && !failed_; }

  bool Take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }
  void Expect(std::string_view symbol) { failed_ = !Take(symbol) || failed_; }

  // A number of so many digits, which is below `bound`.
  int Number(int digits, int bound) {
    int number = 0;
    for (; digits > 0 && at_digit(); --digits) number = number * 10 + TakeDigit();
    failed_ = failed_ || digits > 0 || number >= bound;
    return number;
  }

  // The digits after the point. Any beyond the sixth must be zeros.
  int64_t Microseconds() {
    failed_ = failed_ || !at_digit();
    int64_t total = 0;
    for (int64_t unit = kMicrosecondsPerSecond / 10; at_digit(); unit /= 10) {
      const int digit = TakeDigit();
      failed_ = failed_ || (unit == 0 && digit != 0);
      total += digit * unit;
    }
    return total;
  }

 private:
  bool at_digit() const { return !at_end() && rest_.front() >= '0' && rest_.front() <= '9'; }
  int TakeDigit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool failed_ = false;
};

int64_t ZoneMinutes(TimeText& text) {
  if (text.Take(" UTC") || text.Take("Z") || text.at_end()) return 0;
  text.Take(" ");
  const bool west = text.Take("-");
  if (!west) text.Expect("+");
  int64_t minutes = int64_t{text.Number(2, 24)} * 60;
  if (text.Take(":") || !text.at_end()) minutes += text.Number(2, 60);
  return west ? -minutes : minutes;
}

// With zeros before it, up to so many digits.
void AppendPadded(int64_t number, size_t digits, std::string& text) {
  std::array<char, 20> spelled{};
  const char* end = std::to_chars(spelled.begin(), spelled.end(), number).ptr;
  for (size_t size = end - spelled.data(); size < digits; ++size) text += '0';
  for (const char* digit = spelled.data(); digit < end; ++digit) text += *digit;
}

}  // namespace

std::optional<int64_t> ParseDate(std::string_view text) {
  TimeText parts(text);
  const std::chrono::year year(parts.Number(4, 10'000));
  parts.Expect("-");
  const std::chrono::month month(parts.Number(2, 13));
  parts.Expect("-");
  const std::chrono::year_month_day date(year, month, std::chrono::day(parts.Number(2, 32)));
  if (!parts.is_whole() || !date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<int64_t> ParseTimestamp(std::string_view text) {
  const std::optional<int64_t> date = ParseDate(text.substr(0, kDateBytes));
  if (!date) return std::nullopt;
  int64_t total = *date * kMicrosecondsPerDay;
  TimeText parts(text.substr(kDateBytes));
  if (parts.at_end()) return total;
  if (!parts.Take("T")) parts.Expect(" ");
  total += int64_t{parts.Number(2, 24)} * 60 * kMicrosecondsPerMinute;
  parts.Expect(":");
  total += parts.Number(2, 60) * kMicrosecondsPerMinute;
  if (parts.Take(":")) {
    total += parts.Number(2, 60) * kMicrosecondsPerSecond;
    if (parts.Take(".")) total += parts.Microseconds();
  }
  total -= ZoneMinutes(parts) * kMicrosecondsPerMinute;
  return parts.is_whole() ? std::optional(total) : std::nullopt;
}

std::string FormatDate(int64_t days) {
  // The calendar repeats every 400 years, and the standard library's ends after 32,767.
  constexpr int64_t kDaysPerEra = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerEra))};
  const int64_t year = static_cast<int>(date.year()) + days / kDaysPerEra * 400;
  std::string text(year < 0 ? "-" : "");
  AppendPadded(std::abs(year), 4, text);
  AppendPadded(static_cast<unsigned>(date.month()), 2, text += '-');
  AppendPadded(static_cast<unsigned>(date.day()), 2, text += '-');
  return text;
}

std::string FormatTimestamp(int64_t microseconds) {
  const int64_t of_day =
      (microseconds % kMicrosecondsPerDay + kMicrosecondsPerDay) % kMicrosecondsPerDay;
  const int64_t seconds = of_day / kMicrosecondsPerSecond;
  std::string text = FormatDate(DateOf(microseconds));
  AppendPadded(seconds / 3600, 2, text += ' ');
  AppendPadded(seconds / 60 % 60, 2, text += ':');
  AppendPadded(seconds % 60, 2, text += ':');
  if (const int64_t fraction = of_day % kMicrosecondsPerSecond; fraction != 0) {
    AppendPadded(fraction, 6, text += '.');
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

}  // namespace cuboid
