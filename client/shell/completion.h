#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/cpp/connection.h"

namespace cuboid::client {

struct Completion {
  size_t replaced_bytes = 0;         // at the end of the text
  std::vector<std::string> choices;  // to put in their place; sorted

  // What all choices start with.
  std::string Common() const;
};

// For the end of `text`, an entry up to the cursor: a keyword, function, name, setting, backslash
// command or path, by what comes before.
Completion Complete(std::string_view text, const Words& words);

}  // namespace cuboid::client
