#pragma once

#include <algorithm>
#include <cstddef>

#include "core/base/error.h"

namespace cuboid {

// Texts are outside every budget, and `s || s` doubles one. So nothing makes a text longer than
// this, unless it was given one that is as long.
inline constexpr size_t kLongestMadeTextBytes = 64 << 10;

inline void RequireTextFits(size_t bytes, size_t longest_argument_bytes = 0) {
  if (bytes <= std::max(kLongestMadeTextBytes, longest_argument_bytes)) return;
  throw Error(ErrorCode::kLimit, "this would make a text of more than 64 KiB");
}

}  // namespace cuboid
