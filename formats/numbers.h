#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cuboid::formats {

// The nearest float64, if all of `text` is a number within its range. NaN and infinity are.
std::optional<double> ParseNumber(std::string_view text, char decimal = '.');
// Parses the plainly written number that `text` starts with, and returns its length. If that is 0,
// `ParseNumber` may still know the spelling.
size_t ParseLeadingNumber(std::string_view text, char decimal, double& number);
// Why `ParseNumber` refuses `text`: "'abc' is not a number".
std::string WhyNoNumber(std::string_view text, char decimal = '.');

// Digits after an optional sign, if they fit 64 bits.
std::optional<int64_t> ParseInteger(std::string_view text);
// The same, but only as the integer itself would be printed: not 007, +7 or -0.
std::optional<int64_t> ParsePlainInteger(std::string_view text);

// 1 for true and 0 for false; NaN for a blank, and for the words that programs write for a missing
// value: NA, NULL, #N/A and so on.
std::optional<double> ValueOfWord(std::string_view text);

// A double holds every integer below this, and only some beyond.
inline constexpr double kExactIntegers = 0x1p53;

struct NumberStyle {
  char decimal = '.';
  bool always_fraction = false;  // 3.0 rather than 3
};

// Appends the shortest text that reads back as `number`.
void AppendNumber(double number, NumberStyle style, std::string& text);
void AppendInteger(int64_t integer, std::string& text);

}  // namespace cuboid::formats
