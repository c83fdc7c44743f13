#include "core/base/string_format.h"

namespace cuboid {

std::string FormatErased(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace cuboid
