#include "client/shell/parameter.h"

#include <charconv>
#include <string_view>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {

Value ParameterValue(const std::string& text) {
  const std::string_view magnitude = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  const std::string_view whole = magnitude.substr(0, magnitude.find_first_not_of("0123456789"));
  if (whole.empty() && !magnitude.starts_with('.')) return text;  // such as `nan` and `inf`
  if (whole.size() > 1 && whole.starts_with('0')) return text;

  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, failure] = std::from_chars(text.data(), end, number);
  if (failure != std::errc() || rest != end) return text;
  if (whole != magnitude || Format("{:.0f}", number) == text) return number;
  const std::optional<int64_t> integer = ParsePlainInteger(text);
  return integer ? Value(*integer) : Value(text);
}

}  // namespace cuboid::client
