#pragma once

#include <functional>
#include <span>

#include "core/data/matrix_source.h"
#include "formats/assemble/array_file.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Hands over all values of a dense matrix in `order`, a bounded batch at a time.
//
// A long, thin region would make a source that keeps blocks hold all those along it. So long rows
// (or columns) are read in tiles, and put together 1,024 at a time in a scratch file.
void ScanValues(MatrixSource& matrix, Order order, const DataFile& file,
                const std::function<void(std::span<const double>)>& consume);

// Hands over a sparse matrix's stored cells in row-major order, or all of a dense one's in `order`,
// in batches of at most `kScanBatchCells`.
inline constexpr size_t kScanBatchCells = size_t{1} << 14;
void ScanAsCells(MatrixSource& matrix, Order order, const DataFile& file,
                 const std::function<void(std::span<const Cell>)>& consume);

}  // namespace cuboid::formats
