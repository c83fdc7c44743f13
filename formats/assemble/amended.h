#pragma once

#include <memory>

#include "core/data/matrix_source.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Presents `matrix` under another header: with other labels, a larger shape if it is sparse, or
// another element type, to which its values are rounded. `file` is what an error names.
std::unique_ptr<MatrixSource> Amend(std::shared_ptr<MatrixSource> matrix, MatrixHeader header,
                                    DataFile file);

}  // namespace cuboid::formats
