#pragma once

#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// A coordinate file is a sparse matrix and an array file a dense one, both ways.
OpenedMatrix ReadMatrixMarket(const DataFile& file);
void WriteMatrixMarket(MatrixSource& matrix, const DataFile& file);

}  // namespace cuboid::formats
