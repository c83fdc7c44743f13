#pragma once

#include <memory>

#include "core/data/batch.h"
#include "core/data/matrix_source.h"
#include "formats/base/request.h"

namespace cuboid {

// The sparse matrix that a file with the table's rows would give, but that ids keep their types.
// The columns are the row's id, the column's and perhaps a value, which is else 1. A NULL value
// gives labels and no cell. The request has the option `duplicates`, and must outlive the result.
std::unique_ptr<MatrixSource> AssembleTriplets(TableSource& table, const FileRequest& request);

}  // namespace cuboid
