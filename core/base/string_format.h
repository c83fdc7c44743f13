#pragma once

#include <format>
#include <string>
#include <string_view>

namespace cuboid {

std::string FormatErased(std::string_view pattern, std::format_args arguments);

// `std::format`, which is compiled here once instead of for two seconds in every file that uses it.
template <typename... Arguments>
std::string Format(std::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return FormatErased(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace cuboid
