#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/string_format.h"

namespace cuboid {
namespace {

// Insertions, deletions, replacements and swaps of neighbours.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> d(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      const size_t replace = a[i - 1] == b[j - 1] ? 0 : 1;
      d[i][j] = std::min({d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
      }
    }
  }
  return d[a.size()][b.size()];
}

bool IsFormulaBehindApostrophes(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.empty() || std::string_view("=+-@\t\r").find(text[0]) == std::string_view::npos) {
    return false;
  }
  return text[0] != '-' || text.find_first_not_of("0123456789.", 1) != std::string_view::npos;
}

std::string Between(char quote, std::string_view text) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

}  // namespace

std::string FormatShape(Shape shape) { return Format("{}×{}", shape.rows, shape.cols); }

std::string FormatBytes(double bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return Format("{:.3g} {}", bytes, kUnits[unit]);
}

std::string FormatNumber(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  // The shortest form of 100000 is 1e+05, which is no way to write a count.
  if (std::abs(number) < 1e16 && number == std::trunc(number)) return Format("{:.0f}", number);
  return Format("{}", number);
}

std::string SpellAsId(double number) {
  return number == std::trunc(number) ? Format("{:.0f}", number) : FormatNumber(number);
}

std::string Counted(int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<int64_t> ParseBytes(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 10> kUnits = {{
      {"", 1},
      {"b", 1},
      {"kb", 1e3},
      {"mb", 1e6},
      {"gb", 1e9},
      {"tb", 1e12},
      {"kib", 0x1p10},
      {"mib", 0x1p20},
      {"gib", 0x1p30},
      {"tib", 0x1p40},
  }};
  double count = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), count);
  if (failure != std::errc()) return std::nullopt;
  std::string unit = Lowercase({rest, text.end()});
  std::erase(unit, ' ');
  for (const auto& [name, scale] : kUnits) {
    const double bytes = count * scale;
    if (unit == name && bytes >= 1 && bytes < 0x1p62) return static_cast<int64_t>(bytes);
  }
  return std::nullopt;
}

std::string Quoted(std::string_view text) { return Between('\'', text); }
std::string QuotedName(std::string_view name) { return Between('"', name); }

std::string Joined(std::span<const std::string> words, std::string_view last) {
  std::string joined;
  for (size_t n = 0; n < words.size(); ++n) {
    if (n > 0) joined += n + 1 == words.size() ? last : ", ";
    joined += words[n];
  }
  return joined;
}

bool IsUtf8(std::string_view text) {
  while (const size_t length = Utf8CharacterLength(text)) text.remove_prefix(length);
  return text.empty();
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const size_t length = Utf8CharacterLength(text);
    const auto first = static_cast<unsigned char>(text[0]);
    const bool control = first < 0x20 || first == 0x7f ||
                         (length == 2 && first == 0xc2 && static_cast<uint8_t>(text[1]) < 0xa0);
    const bool escape = length == 0 || control;
    printable += escape ? Format("\\x{:02x}", first) : std::string(text.substr(0, length));
    text.remove_prefix(escape ? 1 : length);
  }
  return printable;
}

std::string Abridged(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xc0U) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

// What only looks escaped is escaped too, so that every text comes back as it was.
bool IsLike(std::string_view text, std::string_view pattern) {
  const auto next = [&](size_t at) {
    return at + std::max<size_t>(1, Utf8CharacterLength(text.substr(at)));
  };
  size_t t = 0;
  size_t p = 0;
  std::optional<std::pair<size_t, size_t>> retry;  // just after the last %, in both
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '%') {
      retry = {t, ++p};
    } else if (p < pattern.size() && (pattern[p] == '_' || pattern[p] == text[t])) {
      t = pattern[p++] == '_' ? next(t) : t + 1;
    } else if (retry) {
      retry->first = next(retry->first);
      std::tie(t, p) = *retry;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', p) == std::string_view::npos;
}

std::string EscapeFormula(std::string_view text) {
  return (IsFormulaBehindApostrophes(text) ? "'" : "") + std::string(text);
}

std::string_view UnescapeFormula(std::string_view field) {
  return field.starts_with('\'') && IsFormulaBehindApostrophes(field) ? field.substr(1) : field;
}

size_t Utf8CharacterLength(std::string_view text) {
  if (text.empty()) return 0;
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const auto length = static_cast<size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || text.size() < length) return 0;
  uint32_t code = first & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0U) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code < kSmallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

std::string SuggestSpelling(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t kLongestName = 200;
  if (name.size() > kLongestName) return {};
  const std::string* best = nullptr;
  size_t best_distance = name.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongestName) continue;
    const size_t distance = EditDistance(Lowercase(name), Lowercase(candidate));
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best != nullptr ? Format("did you mean {}?", *best) : std::string();
}

}  // namespace cuboid
