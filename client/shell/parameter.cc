#include "client/shell/parameter.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

Value ElementOf(const nlohmann::json& element) {
  if (element.is_null()) return {};
  if (element.is_string()) return element.get<std::string>();
  if (element.is_boolean()) return int64_t{element.get<bool>()};
  if (!element.is_number()) throw std::runtime_error("it holds an array or an object");
  if (element.is_number_float() && std::abs(element.get<double>()) < 0x1p63)
    return element.get<double>();
  if (const std::optional<int64_t> integer = ParsePlainInteger(element.dump())) return *integer;
  throw std::runtime_error(Format("{} is too long for a number; put it in quotes", element.dump()));
}

}  // namespace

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

std::vector<Value> ParameterList(const std::string& text) {
  const auto array = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!array.is_array()) throw std::runtime_error(R"(it is no JSON array, such as [1, 2, "u7"])");
  std::vector<Value> list;
  list.reserve(array.size());
  for (const nlohmann::json& element : array) list.push_back(ElementOf(element));
  return list;
}

}  // namespace cuboid::client
