#pragma once

#include <span>

#include "core/data/table.h"
#include "formats/delimited/delimited_file.h"

namespace cuboid::formats {

// Whether a table's first record names its columns.
bool TableHasHeader(const DelimitedFile& text, std::span<const Column> declared);

}  // namespace cuboid::formats
