#pragma once

#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// A dense matrix, as `numpy.save` writes it. The source reads only the regions it is asked for.
OpenedMatrix ReadNpy(const DataFile& file);
void WriteNpy(MatrixSource& matrix, const DataFile& file);

}  // namespace cuboid::formats
