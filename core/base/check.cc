#include "core/base/check.h"

#include <cstdlib>
#include <iostream>

namespace cuboid {

void CheckFailed(const char* condition, std::source_location where) {
  std::cerr << where.file_name() << ':' << where.line() << ": check failed: " << condition << '\n';
  std::abort();
}

}  // namespace cuboid
