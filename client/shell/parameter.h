#pragma once

#include <string>
#include <vector>

#include "client/cpp/results.h"

namespace cuboid::client {

// A number if `text` is plainly written as one, else the text. So that an id keeps its digits,
// `007` is text, and so is an integer that a double cannot hold exactly.
Value ParameterValue(const std::string& text);

// The values of a JSON array. Throws a `std::runtime_error` if `text` is anything else.
std::vector<Value> ParameterList(const std::string& text);

}  // namespace cuboid::client
