#pragma once

#include <string>
#include <utility>

#include "core/base/bounds.h"
#include "core/base/error.h"
#include "core/base/string_format.h"

// How a worker refuses a task that no planner of its own release makes.
namespace cuboid {

inline Error MalformedTask(const std::string& fault) {
  return {ErrorCode::kInternal, "a task is malformed: " + fault,
          "run the same release of Cuboid on every machine; if they all do, this is a bug"};
}

// The fault is put into words only if there is one.
template <typename... Arguments>
void Require(bool holds, std::format_string<Arguments...> fault, Arguments&&... arguments) {
  if (!holds) throw MalformedTask(Format(fault, std::forward<Arguments>(arguments)...));
}

inline void RequireWindowIn(Shape block, const Region& window) {
  Require(LiesIn(window, block), "it reads [{}:{}, {}:{}] of a {}×{} block", window.rows.begin,
          window.rows.end, window.cols.begin, window.cols.end, block.rows, block.cols);
}

}  // namespace cuboid
