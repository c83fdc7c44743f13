#pragma once

#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// Whether these are the files of a Cell Ranger folder, or some of them.
bool AreOf10x(DataFiles files);
// Features by cells, labelled by feature id and by barcode.
OpenedMatrix Read10x(DataFiles files);

}  // namespace cuboid::formats
