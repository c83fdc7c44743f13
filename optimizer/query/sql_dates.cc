#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>

#include "core/base/calendar.h"
#include "core/base/text.h"
#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_families.h"

// What makes a date or a timestamp is a kernel, which keeps it within the years that can be
// written. DuckDB's go on far beyond those, and end in infinities.
namespace cuboid {
namespace {

using enum Column::Type;
using enum SqlFunction::Kind;

// It holds any count of any unit, in microseconds.
using WideTime = __int128_t;

constexpr int64_t kMicrosecondsInSecond = 1'000'000;
constexpr int kLastYear = 9999;

struct TimeUnit {
  std::string_view name;
  int64_t months = 0;
  int64_t microseconds = 0;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>({{"year", 12},
                                                     {"quarter", 3},
                                                     {"month", 1},
                                                     {"week", 0, 7 * kMicrosecondsPerDay},
                                                     {"day", 0, kMicrosecondsPerDay},
                                                     {"hour", 0, 3600 * kMicrosecondsInSecond},
                                                     {"minute", 0, 60 * kMicrosecondsInSecond},
                                                     {"second", 0, kMicrosecondsInSecond}});

TimeUnit UnitNamedBy(const Formula& argument) {
  std::string name = Lowercase(ConstantArgument<std::string>(argument, "the unit"));
  if (name.ends_with('s')) name.pop_back();
  const auto* unit = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
  if (unit != kTimeUnits.end()) return *unit;
  throw InvalidArgument(argument, "the unit",
                        "year, quarter, month, week, day, hour, minute or second");
}

// A date becomes a timestamp for a unit that is shorter than a day.
bool AcceptsUnit(std::span<const FormulaPtr> arguments, const Formula::Call& /*call*/) {
  const TimeUnit unit = UnitNamedBy(*arguments.front());
  return arguments.back()->type == kTimestamp || unit.microseconds % kMicrosecondsPerDay == 0;
}

constexpr int64_t DaysTo(std::chrono::year_month_day date) {
  return std::chrono::sys_days(date).time_since_epoch().count();
}

Error OutsideCalendar(std::string hint = {}) {
  return {ErrorCode::kArgument, "this time is not within the years 1 to 9999", std::move(hint)};
}

bool IsInCalendar(auto microseconds) {
  constexpr int64_t kFirst = DaysTo(std::chrono::year(1) / 1 / 1) * kMicrosecondsPerDay;
  constexpr int64_t kEnd = DaysTo(std::chrono::year(kLastYear + 1) / 1 / 1) * kMicrosecondsPerDay;
  return microseconds >= kFirst && microseconds < kEnd;
}

int64_t InCalendar(WideTime microseconds) {
  if (!IsInCalendar(microseconds)) throw OutsideCalendar();
  return static_cast<int64_t>(microseconds);
}

int64_t DateInCalendar(WideTime days) { return DateOf(InCalendar(days * kMicrosecondsPerDay)); }

// A day that the month lacks becomes its last.
int64_t TimestampPlus(int64_t timestamp, int64_t count, TimeUnit unit) {
  namespace chrono = std::chrono;
  if (unit.months == 0) return InCalendar(timestamp + WideTime{count} * unit.microseconds);
  constexpr int64_t kMostMonths = int64_t{12} * kLastYear;
  if (count < -kMostMonths / unit.months || count > kMostMonths / unit.months)
    throw OutsideCalendar();
  const int64_t days = DateOf(InCalendar(timestamp));
  chrono::year_month_day date = chrono::sys_days(chrono::days(days));
  date += chrono::months(count * unit.months);
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return InCalendar(timestamp + (DaysTo(date) - days) * kMicrosecondsPerDay);
}

Kernel DateAddKernel(const Formula& call) {
  return RowByRow<int64_t, std::string_view, int64_t, int64_t>(
      [unit = UnitNamedBy(*call.operands[0]), is_date = call.type == kDate](
          std::string_view, int64_t count, int64_t time) {
        if (!is_date) return TimestampPlus(time, count, unit);
        return DateOf(TimestampPlus(DateInCalendar(time) * kMicrosecondsPerDay, count, unit));
      });
}

std::optional<int64_t> FindDate(int64_t year, int64_t month, int64_t day) {
  if (year < 1 || year > kLastYear || month < 1 || month > 12 || day < 1 || day > 31)
    return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  return date.ok() ? std::optional(DaysTo(date)) : std::nullopt;
}

int64_t MakeDate(int64_t year, int64_t month, int64_t day) {
  if (const std::optional<int64_t> date = FindDate(year, month, day)) return *date;
  throw Error(ErrorCode::kArgument, Format("there is no date {}-{:02}-{:02}", year, month, day));
}

int64_t FromUnixSeconds(double seconds) {
  const long double microseconds =
      std::round(static_cast<long double>(seconds) * kMicrosecondsInSecond);
  if (IsInCalendar(microseconds)) return static_cast<int64_t>(microseconds);
  throw OutsideCalendar(Format("{} is taken for seconds since 1970", FormatNumber(seconds)));
}

// Has the second argument be a format with only those letters after a %.
auto FormatWith(std::string_view letters) {
  return [=](std::span<const FormulaPtr> arguments, const Formula::Call&) {
    constexpr size_t kLongestFormatBytes = 256;
    const Formula& argument = *arguments[1];
    const auto& format = ConstantArgument<std::string>(argument, "the format");
    if (format.empty() || format.size() > kLongestFormatBytes)
      throw InvalidArgument(argument, "the format",
                            Format("1 to {} bytes long", kLongestFormatBytes));
    for (size_t at = 0; (at = format.find('%', at)) != std::string::npos; at += 2) {
      if (letters.find(format[at + 1]) == std::string_view::npos)
        throw InvalidArgument(argument, "what follows a % here", Format("one of {}", letters));
    }
    return true;
  };
}

int64_t ParsedTime(std::string_view text, std::string_view format) {
  constexpr int kFirstTmYear = 1900;
  const std::string terminated(text);
  std::tm parts{.tm_mday = 1};
  const char* rest = strptime(terminated.c_str(), std::string(format).c_str(), &parts);
  const std::optional<int64_t> date =
      FindDate(parts.tm_year + kFirstTmYear, parts.tm_mon + 1, parts.tm_mday);
  if (rest != terminated.c_str() + terminated.size() || !date || parts.tm_sec >= 60) {
    constexpr size_t kShownBytes = 60;
    throw Error(ErrorCode::kArgument,
                Format("{} is no time of the format {}",
                       Quoted(Printable(Abridged(text, kShownBytes))), Quoted(Printable(format))));
  }
  const int64_t seconds = (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec - parts.tm_gmtoff;
  return InCalendar(*date * kMicrosecondsPerDay + seconds * kMicrosecondsInSecond);
}

void AddForDateOrTimestamp(std::vector<SqlFunction>& all, Column::Type type) {
  for (const std::string_view part : {"year", "quarter", "month", "week", "day", "dayofweek",
                                      "dayofyear", "hour", "minute", "second"})
    all.push_back({part, kScalar, {type}, kInteger, std::string(part) + "({0})"});
  all.push_back({"epoch", kScalar, {type}, kNumber, "epoch({0})"});
  all.push_back({"strftime", kScalar, {type, kText}, kText, "strftime({0}, {1})"});
  all.back().accepts = FormatWith("YymdHIMSfpjaAbB%");
  all.push_back({"date_trunc", kScalar, {kText, type}, type, "date_trunc({0}, {1})"});
  all.back().accepts = AcceptsUnit;
  // DuckDB's own counts whole weeks, and boundaries of the other units.
  all.push_back({"date_diff",
                 kScalar,
                 {kText, type, type},
                 kInteger,
                 "date_diff({0}, date_trunc({0}, {1}), date_trunc({0}, {2}))"});
  all.back().accepts = AcceptsUnit;
  all.push_back({.name = "date_add",
                 .parameters = {kText, kInteger, type},
                 .result = type,
                 .kernel = DateAddKernel,
                 .accepts = AcceptsUnit});
}

void AddDateOperators(std::vector<SqlFunction>& all) {
  const auto kernel = [](auto function) { return RowByRow<int64_t, int64_t, int64_t>(function); };
  const Kernel sum = kernel([](WideTime a, int64_t b) { return DateInCalendar(a + b); });
  AddKernel(all, "+", {kDate, kInteger}, kDate, sum);
  AddKernel(all, "+", {kInteger, kDate}, kDate, sum);
  AddKernel(all, "-", {kDate, kInteger}, kDate,
            kernel([](WideTime date, int64_t days) { return DateInCalendar(date - days); }));
  AddKernel(all, "-", {kDate, kDate}, kInteger, kernel([](int64_t a, int64_t b) { return a - b; }));
}

}  // namespace

void AddDateFunctions(std::vector<SqlFunction>& all) {
  AddForDateOrTimestamp(all, kDate);
  AddForDateOrTimestamp(all, kTimestamp);
  AddDateOperators(all);
  AddKernel(all, "make_date", {kInteger, kInteger, kInteger}, kDate,
            RowByRow<int64_t, int64_t, int64_t, int64_t>(MakeDate));
  AddKernel(all, "to_timestamp", {kNumber}, kTimestamp, RowByRow<int64_t, double>(FromUnixSeconds));
  AddKernel(all, "strptime", {kText, kText}, kTimestamp,
            RowByRow<int64_t, std::string_view, std::string_view>(ParsedTime))
      .accepts = FormatWith("YymdHIMSpzaAbB%");
  all.push_back({"now", kScalar, {}, kTimestamp});
}

}  // namespace cuboid
