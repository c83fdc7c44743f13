#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cuboid {

// A statement that parses, on one line and cut to about `bytes`, to be kept and shown to others. It
// lacks whatever might hold a secret: comments, the options of files, and a URL's user and query.
std::string Synopsis(std::string_view statement, size_t bytes);

}  // namespace cuboid
