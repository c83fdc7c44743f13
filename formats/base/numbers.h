#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cuboid::formats {

// The nearest float64, if all of `text` is a number within its range. NaN and infinity are.
std::optional<double> ParseNumber(std::string_view text, char decimal = '.');
// Why `ParseNumber` refuses `text`: "'abc' is not a number".
std::string WhyNoNumber(std::string_view text, char decimal = '.');

// Both parse the plainly written number that `text` starts with, and return its length. If that is
// 0, `ParseNumber` may still know the spelling.
size_t ParseLeadingNumberOfAnyLength(std::string_view text, char decimal, double& number);

// A rating or a count, such as 3 or 4.5, takes half the time here. It is rounded correctly, since
// one exact number is divided by another.
inline size_t ParseLeadingNumber(std::string_view text, char decimal, double& number) {
  static constexpr std::array<double, 7> kPowers = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
  const size_t limit = std::min(text.size(), kPowers.size());
  const auto is_digit = [&](size_t at) { return text[at] >= '0' && text[at] <= '9'; };
  size_t at = 0;
  int digits = 0;
  for (; at < limit && is_digit(at); ++at) digits = 10 * digits + (text[at] - '0');
  const size_t whole = at;
  number = digits;
  if (at < limit && text[at] == decimal) {
    for (++at; at < limit && is_digit(at); ++at) digits = 10 * digits + (text[at] - '0');
    number = digits / kPowers[at - whole - 1];
  }
  const bool ended = at == text.size() || (at < limit && text[at] != 'e' && text[at] != 'E');
  return whole > 0 && ended ? at : ParseLeadingNumberOfAnyLength(text, decimal, number);
}

// Digits after an optional sign, if they fit 64 bits.
std::optional<int64_t> ParseInteger(std::string_view text);

// Whether it is a blank, or a word that programs write for a missing value: NA, NULL, #N/A and so
// on.
bool IsMissing(std::string_view text);
// 1 for true, 0 for false, and NaN for what is missing.
std::optional<double> ValueOfWord(std::string_view text);

struct NumberStyle {
  char decimal = '.';
  bool always_fraction = false;  // 3.0 rather than 3
};

// Appends the shortest text that reads back as `number`.
void AppendNumber(double number, NumberStyle style, std::string& text);
void AppendInteger(int64_t integer, std::string& text);

}  // namespace cuboid::formats
