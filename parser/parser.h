#pragma once

#include <string_view>

#include <string>
#include <vector>
#include "parser/syntax.h"

namespace cuboid {

// The deepest that blocks, brackets and chains of operators may nest.
inline constexpr int kMaxNesting = 500;

// Parses one statement, as a `Script` cuts them; the final semicolon is optional.
// Throws an `Error` that points into `text` if it is malformed, not UTF-8 or nested too deeply.
// Thread-safe.
syntax::Statement ParseStatement(std::string_view text);

// In capitals, and sorted.
std::vector<std::string> Keywords();

}  // namespace cuboid
