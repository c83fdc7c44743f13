#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/geometry.h"

namespace cuboid {

// "610×9724".
std::string FormatShape(Shape shape);
// Three digits in decimal units: "1.25 GB".
std::string FormatBytes(double bytes);
inline std::string FormatBytes(int64_t bytes) { return FormatBytes(static_cast<double>(bytes)); }
// The shortest text that reads back as this number: "3", "0.1", "1e-12", "NaN", "-Infinity".
std::string FormatNumber(double number);
// How an id that was taken for a number had been written: like that, but never with an exponent.
std::string SpellAsId(double number);
// "1 row", "3 rows".
std::string Counted(int64_t count, std::string_view noun);

// Empty unless all of the text is one such number.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T number{};
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && rest == text.end() ? std::optional(number) : std::nullopt;
}

// Empty unless the text is just how the integer would be written: not 007, +7 or -0.
inline std::optional<int64_t> ParsePlainInteger(std::string_view text) {
  if (text.starts_with("-0") || (text.starts_with('0') && text != "0")) return std::nullopt;
  return ParseNumber<int64_t>(text);
}

// "512MB", "1.5GiB" or a plain number of bytes.
std::optional<int64_t> ParseBytes(std::string_view text);

// As a string literal: 'it''s'.
std::string Quoted(std::string_view text);
// As a name, whatever it holds: "a ""b""".
std::string QuotedName(std::string_view name);
// "a, b, c", or with another `last` separator "a, b or c".
std::string Joined(std::span<const std::string> words, std::string_view last = ", ");
// With control characters and bytes that are not UTF-8 written as \xNN, safe for a terminal.
std::string Printable(std::string_view text);
// The text, or as many whole characters as fit in `bytes`, and an ellipsis.
std::string Abridged(std::string_view text, size_t bytes);
std::string Lowercase(std::string_view text);

// SQL's LIKE: % is any run of characters, and _ any one.
bool IsLike(std::string_view text, std::string_view pattern);

// A spreadsheet runs a CSV field that starts with = + - @, a tab or a return, unless an apostrophe
// comes first. These add that apostrophe and take it off again. Numbers need none.
std::string EscapeFormula(std::string_view text);
std::string_view UnescapeFormula(std::string_view field);

// The length of the UTF-8 character at the start of `text`, or 0 if there is no valid one.
size_t Utf8CharacterLength(std::string_view text);
bool IsUtf8(std::string_view text);

// "did you mean X?" for the candidate closest to `name`, or "" if none is close.
std::string SuggestSpelling(std::string_view name, std::span<const std::string> candidates);

}  // namespace cuboid
