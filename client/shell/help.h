#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/shell/screen.h"

// What \? and \h show. It comes from statements.md and the manual, which are compiled in.
namespace cuboid::client {

std::string_view CommandHelp();

// Statements are in capitals. Functions, procedures and settings follow them.
std::vector<std::string> HelpTopics(bool only_statements = false);

// In any case; "" lists the topics. Empty if there is no such topic.
std::optional<std::string> HelpOn(std::string_view topic, const Screen& screen);

}  // namespace cuboid::client
