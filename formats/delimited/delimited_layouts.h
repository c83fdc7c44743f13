#pragma once

#include "formats/base/opened.h"
#include "formats/delimited/delimited_file.h"

namespace cuboid::formats {

// `first` is the first of `files`. The others continue it, with or without its header.
OpenedMatrix ReadGrid(DelimitedFile& first, DataFiles files);
OpenedMatrix ReadTriplets(DelimitedFile& first, DataFiles files);

}  // namespace cuboid::formats
