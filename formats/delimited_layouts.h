#pragma once

#include "formats/delimited_file.h"
#include "formats/opened.h"

namespace cuboid::formats {

// `first` is the first of `files`. The others continue it, with or without its header.
OpenedMatrix ReadGrid(DelimitedFile& first, DataFiles files);
OpenedMatrix ReadTriplets(DelimitedFile& first, DataFiles files);

}  // namespace cuboid::formats
