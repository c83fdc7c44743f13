#pragma once

#include <cstddef>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "parser/script.h"

namespace cuboid {

// Throws an `Error` if a statement of this size is over the limit.
inline void CheckStatementSize(size_t bytes) {
  if (bytes <= kMaxStatementBytes) return;
  throw Error(ErrorCode::kLimit,
              Format("the statement is longer than {}", FormatBytes(double{kMaxStatementBytes})),
              "load a large matrix from a file, or look for an unclosed quote, comment or loop");
}

}  // namespace cuboid
