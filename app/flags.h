#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"

// Kinds of flags, which complain in the same words. Only the files that define flags include this.
namespace cuboid {

// An option whose text `take` converts, and rejects by returning false.
inline CLI::Option* AddOption(CLI::App& command, const std::string& flag, const std::string& form,
                              const std::string& help, const std::string& expected,
                              const std::function<bool(const std::string&)>& take) {
  const auto convert = [=](const std::string& text) {
    if (take(text)) return;
    throw CLI::ValidationError(
        Format("{} takes {}, not {}", flag, expected, Quoted(Printable(text))));
  };
  return command.add_option_function<std::string>(flag, convert, help)->type_name(form);
}

template <typename Count, typename Integer>
CLI::Option* AddCount(CLI::App& command, const std::string& flag, const std::string& help,
                      Count& count, int least, Integer most) {
  return AddOption(command, flag, "N", help, Format("a whole number from {} to {}", least, most),
                   [&count, least, most](const std::string& text) {
                     count = ParseNumber<Integer>(text).value_or(least - 1);
                     return count >= least && count <= most;
                   });
}

template <typename Path>
CLI::Option* AddFile(CLI::App& command, const std::string& flag, const std::string& help,
                     Path& path) {
  return AddOption(command, flag, "FILE", help, "a file", [&path](const std::string& text) {
    path = text;
    return !text.empty();
  });
}

// The first is the default.
template <typename Value>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, const std::string& form,
                       Value& value, const std::vector<std::pair<std::string, Value>>& choices) {
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), [](const auto& choice) { return choice.first; });
  const std::string expected = Joined(names, " or ");
  names.front() += " (the default)";
  return AddOption(command, flag, form, Joined(names, " or "), expected,
                   [&value, choices](const std::string& text) {
                     for (const auto& [name, meant] : choices) {
                       if (name != text) continue;
                       value = meant;
                       return true;
                     }
                     return false;
                   });
}

}  // namespace cuboid
