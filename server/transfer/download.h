#pragma once

#include <memory>

#include "core/base/cancellation.h"
#include "core/data/matrix_source.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

// Reads a matrix from the workers, holding no more than a row or column of its blocks at a time.
// Unlike other sources it also answers `ReadRegion` if it is sparse.
std::unique_ptr<MatrixSource> DownloadMatrix(MatrixPtr matrix, ObjectReader read,
                                             CancellationPoint cancellation);

Labels DownloadLabels(const LabelSet& labels, const ObjectReader& read);

}  // namespace cuboid
