#pragma once

#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// A sparse matrix, as `scipy.sparse.save_npz` writes it: a ZIP archive of .npy arrays.
OpenedMatrix ReadNpz(const DataFile& file);
void WriteNpz(MatrixSource& matrix, const DataFile& file);

}  // namespace cuboid::formats
