#pragma once

#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// Makes one matrix of files that each hold a whole one, without labels. They are stacked, each
// below the last; or, if they are sparse and the option `layout` says 'triplets', their cells are
// pooled in the shape that they share.
OpenedMatrix ReadParts(DataFiles files, OpenedMatrix (*read)(const DataFile&));

}  // namespace cuboid::formats
