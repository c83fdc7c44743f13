#pragma once

#include "formats/arrow/plugin.h"

namespace cuboid::formats {

// The member of `ArrowPlugin`.
ObjectStore& ConnectToS3();

}  // namespace cuboid::formats
