#include "client/shell/display.h"

#include <algorithm>
#include <cwchar>

#include "client/shell/utf8_locale.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

std::string_view FirstCharacters(std::string_view text, int64_t count) {
  size_t bytes = 0;
  for (; count > 0 && bytes < text.size(); --count) {
    bytes += std::max<size_t>(Utf8CharacterLength(text.substr(bytes)), 1);
  }
  return text.substr(0, bytes);
}

}  // namespace

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const std::string_view character = FirstCharacters(text, 1);
    text.remove_prefix(character.size());
    int columns = -1;
    if (character.size() > 1) {
      const Utf8Locale locale;
      std::mbstate_t state{};
      wchar_t wide = 0;
      if (std::mbrtowc(&wide, character.data(), character.size(), &state) == character.size()) {
        columns = wcwidth(wide);
      }
    }
    width += columns < 0 ? 1 : columns;
  }
  return width;
}

std::string Clipped(std::string_view text, size_t columns) {
  if (DisplayWidth(text) <= columns) return std::string(text);
  std::string kept;
  for (size_t width = 1;; text.remove_prefix(FirstCharacters(text, 1).size())) {
    width += DisplayWidth(FirstCharacters(text, 1));
    if (width > columns || text.empty()) return kept + "…";
    kept += FirstCharacters(text, 1);
  }
}

std::string PrintableLines(std::string_view text) {
  std::string lines;
  do {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines += Printable(line) + '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  } while (!text.empty());
  return lines;
}

std::string FormatError(const StatementError& error, const Screen& screen) {
  std::string text = screen.Styled("error:", kBoldRed) + " " + PrintableLines(error.message);
  if (const auto& at = error.location) {
    const std::string place =
        Format("  {}:{}:{}   ", Printable(at->source_name), at->line, at->column);
    const size_t indent = DisplayWidth(place + Printable(FirstCharacters(at->excerpt, at->caret)));
    text += place + Printable(at->excerpt) + '\n' + std::string(indent, ' ') +
            screen.Styled("^", kBoldRed) + '\n';
  }
  if (!error.hint.empty()) text += screen.Styled("hint:", kBold) + " " + PrintableLines(error.hint);
  return text;
}

std::optional<std::string> TruthAt(const Table& table, const std::vector<Value>& row,
                                   size_t column) {
  const auto* integer = std::get_if<int64_t>(&row[column]);
  if (integer == nullptr || table.types.empty() || table.types[column] != Column::Type::kBoolean)
    return std::nullopt;
  return *integer != 0 ? "true" : "false";
}

std::string FormatLabel(const Label& label) {
  const auto* integer = std::get_if<int64_t>(&label);
  return integer != nullptr ? std::to_string(*integer) : std::get<std::string>(label);
}

}  // namespace cuboid::client
