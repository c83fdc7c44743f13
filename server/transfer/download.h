#pragma once

#include <memory>
#include <optional>

#include "core/base/cancellation.h"
#include "core/data/matrix_source.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

class MatrixReader : public MatrixSource {
 public:
  // Sparse only: the next of the stored cells in row-major order, which are good until the next
  // call. After the last come none, and then the first again.
  virtual std::span<const Cell> NextCells() = 0;
};

// Reads a matrix's cells from the workers, holding no more than a row or column of its blocks at a
// time. Unlike other sources it also answers `ReadRegion` if it is sparse.
std::unique_ptr<MatrixReader> DownloadMatrix(MatrixPtr matrix, ObjectReader read,
                                             CancellationPoint cancellation);

// The same cells, with these labels in the header.
std::unique_ptr<MatrixSource> Labelled(std::unique_ptr<MatrixSource> cells,
                                       std::optional<Labels> rows, std::optional<Labels> cols);

}  // namespace cuboid
