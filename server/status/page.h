#pragma once

#include <cstdint>
#include <string>

#include "server/status/overview.h"

namespace cuboid {

// Which of the matrices the page shows.
struct MatrixChoice {
  std::string find;  // a part of their names, in any case
  int64_t page = 1;  // the nearest that exists
};

// The status page. Its script, in assets/, fetches it again and again, and merges what has changed:
// it knows an element by its data-key, and fills each figure from its data-picture.
std::string RenderPage(const Overview& overview, const MatrixChoice& choice);

}  // namespace cuboid
