#include "formats/base/options.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"

namespace cuboid::formats {

void Options::CheckSpelling() const {
  const std::vector<std::string> known = {
      "col",    "col_labels", "columns",    "decimal", "delimiter", "duplicates", "encoding",
      "format", "header",     "index_base", "layout",  "row",       "row_labels", "shape",
      "size",   "skip",       "square",     "type",    "types",     "value"};
  for (const auto& [name, value] : *values_) {
    if (std::ranges::find(known, name) != known.end()) continue;
    const std::string hint = SuggestSpelling(name, known);
    throw Error(ErrorCode::kArgument, "unknown option " + Printable(name),
                hint.empty() ? "the options are " + Joined(known, " and ") : hint);
  }
}

void Options::Allow(Names names, Names more, std::string_view subject) const {
  std::vector<std::string> allowed(names.begin(), names.end());
  allowed.insert(allowed.end(), more.begin(), more.end());
  allowed.emplace_back("format");
  for (const auto& [name, value] : *values_) {
    if (std::ranges::find(allowed, name) != allowed.end()) continue;
    throw Error(ErrorCode::kArgument, Format("option {} does not apply to {}", name, subject),
                "those that do are " + Joined(allowed, " and "));
  }
}

const FileOptionValue* Options::Find(std::string_view name) const {
  const auto found = values_->find(std::string(name));
  return found == values_->end() ? nullptr : &found->second;
}

bool Options::HasAny(Names names) const {
  return std::ranges::any_of(names, [&](std::string_view name) { return Find(name) != nullptr; });
}

std::optional<std::string> Options::Text(std::string_view name) const {
  const FileOptionValue* value = Find(name);
  if (value == nullptr) return std::nullopt;
  if (const auto* text = std::get_if<std::string>(value)) return *text;
  throw Invalid(name, "a string");
}

std::optional<std::string> Options::Choice(std::string_view name, Names choices) const {
  const FileOptionValue* value = Find(name);
  if (value == nullptr) return std::nullopt;
  const auto* text = std::get_if<std::string>(value);
  std::string choice = text != nullptr ? Lowercase(*text) : "";
  if (std::ranges::find(choices, choice) != choices.end()) return choice;
  std::vector<std::string> quoted;
  for (const std::string_view candidate : choices) quoted.push_back(Quoted(candidate));
  throw Invalid(name, Joined(quoted, " or "), SuggestSpelling(Quoted(choice), quoted));
}

std::optional<int64_t> Options::Count(std::string_view name) const {
  const FileOptionValue* value = Find(name);
  if (value == nullptr) return std::nullopt;
  const auto* number = std::get_if<double>(value);
  if (number != nullptr && *number >= 0 && *number <= 0x1p53 && *number == std::trunc(*number)) {
    return static_cast<int64_t>(*number);
  }
  throw Invalid(name, "a whole number from 0");
}

std::optional<bool> Options::Flag(std::string_view name) const {
  const FileOptionValue* value = Find(name);
  if (value == nullptr) return std::nullopt;
  if (*value == FileOptionValue(1.0) || *value == FileOptionValue("true")) return true;
  if (*value == FileOptionValue(0.0) || *value == FileOptionValue("false")) return false;
  throw Invalid(name, "true or false");
}

Error Options::Invalid(std::string_view name, std::string_view expected, std::string hint) const {
  const FileOptionValue* value = Find(name);
  std::string given = "NULL";
  if (const auto* number = std::get_if<double>(value)) given = FormatNumber(*number);
  if (const auto* text = std::get_if<std::string>(value)) given = Excerpt(*text);
  return {ErrorCode::kArgument, Format("option {} must be {}, not {}", name, expected, given),
          std::move(hint)};
}

std::optional<ElementType> TypeOption(const DataFile& file) {
  const auto choice = Options(file).Choice("type", {"float64", "float32"});
  if (!choice) return std::nullopt;
  return choice == "float32" ? ElementType::kFloat32 : ElementType::kFloat64;
}

}  // namespace cuboid::formats
