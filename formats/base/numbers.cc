#include "formats/base/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/base/text.h"
#include "formats/base/messages.h"

namespace cuboid::formats {
namespace {

std::errc ParseStrictly(std::string_view text, char decimal, double& number) {
  const fast_float::parse_options options(
      fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus, decimal);
  const auto [end, failure] =
      fast_float::from_chars_advanced(text.begin(), text.end(), number, options);
  if (end != text.end()) return std::errc::invalid_argument;
  // Too small a number rounds to zero, like any other to its nearest neighbour.
  return failure == std::errc::result_out_of_range && number == 0 ? std::errc() : failure;
}

// Rewrites the typographic minus sign and Fortran's 1.5D+03.
std::string Respelled(std::string_view text) {
  constexpr std::string_view kMinus = "−";
  std::string plain(text);
  if (text.starts_with(kMinus)) plain.replace(0, kMinus.size(), "-");
  // Without a sign after it or a point before it, 5D3 is more likely a name.
  if (const size_t at = plain.find_first_of("Dd"); at != std::string::npos) {
    if (plain[at + 1] == '+' || plain[at + 1] == '-' || plain.find('.') < at) plain[at] = 'e';
  }
  return plain;
}

// A rating, a price or a count is spelled as an integer is. False if it is no such number.
bool AppendHundredths(double number, NumberStyle style, std::string& text) {
  if (!(number > 0 && number < 1e12)) return false;
  const auto hundredths = static_cast<int64_t>(std::rint(number * 100));
  if (static_cast<double>(hundredths) / 100 != number) return false;
  AppendInteger(hundredths / 100, text);
  const int64_t fraction = hundredths % 100;
  if (fraction == 0 && !style.always_fraction) return true;
  text += style.decimal;
  text += static_cast<char>('0' + fraction / 10);
  if (fraction % 10 != 0) text += static_cast<char>('0' + fraction % 10);
  return true;
}

}  // namespace

std::optional<double> ParseNumber(std::string_view text, char decimal) {
  double number = 0;
  if (ParseStrictly(text, decimal, number) == std::errc() ||
      ParseStrictly(Respelled(text), decimal, number) == std::errc()) {
    return number;
  }
  return std::nullopt;
}

size_t ParseLeadingNumberOfAnyLength(std::string_view text, char decimal, double& number) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto [end, failure] =
      fast_float::from_chars_advanced(text.begin(), text.end(), number, options);
  return failure == std::errc() ? end - text.begin() : 0;
}

std::string WhyNoNumber(std::string_view text, char decimal) {
  double number = 0;
  const bool too_large =
      ParseStrictly(Respelled(text), decimal, number) == std::errc::result_out_of_range;
  return Excerpt(text) + (too_large ? " is too large for float64" : " is not a number");
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  int64_t integer = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), integer);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return integer;
}

bool IsMissing(std::string_view text) {
  constexpr std::array<std::string_view, 9> kMissing = {"",     "na",   "n/a", "#n/a", "<na>",
                                                        "null", "none", "nan", "\\n"};
  return text.size() <= 4 && std::ranges::find(kMissing, Lowercase(text)) != kMissing.end();
}

std::optional<double> ValueOfWord(std::string_view text) {
  if (IsMissing(text)) return std::numeric_limits<double>::quiet_NaN();
  if (text.size() > 5) return std::nullopt;
  const std::string word = Lowercase(text);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return std::nullopt;
}

void AppendNumber(double number, NumberStyle style, std::string& text) {
  if (AppendHundredths(number, style, text)) return;
  if (!std::isfinite(number)) {
    text += FormatNumber(number);
    return;
  }
  std::array<char, 32> digits;
  const bool whole = std::abs(number) < 1e16 && number == std::trunc(number);
  char* end =
      whole ? std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr
            : std::to_chars(digits.begin(), digits.end(), number).ptr;
  const bool bare = std::none_of(digits.begin(), end, [](char c) { return c == '.' || c == 'e'; });
  if (style.always_fraction && bare) end = std::copy_n(".0", 2, end);
  std::replace(digits.begin(), end, '.', style.decimal);
  text.append(digits.data(), end - digits.data());
}

void AppendInteger(int64_t integer, std::string& text) {
  std::array<char, 20> digits;
  text.append(digits.data(),
              std::to_chars(digits.begin(), digits.end(), integer).ptr - digits.data());
}

}  // namespace cuboid::formats
