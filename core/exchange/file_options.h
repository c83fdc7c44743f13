#pragma once

#include <map>
#include <string>
#include <variant>

namespace cuboid {

// The `WITH (...)` list of a statement, by lower-case name. `std::monostate` is NULL.
using FileOptionValue = std::variant<std::monostate, double, std::string>;
using FileOptions = std::map<std::string, FileOptionValue>;

}  // namespace cuboid
