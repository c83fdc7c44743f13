#pragma once

#include "core/data/batch.h"
#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// With the byte after it, by which text that starts so is told apart.
inline constexpr std::string_view kParquetMagic = "PAR1\x15";

// Triplets are a sparse matrix. A column for each of its own, or one of lists, is a dense one.
OpenedMatrix ReadParquet(DataFiles files);
OpenedTable OpenParquetTable(DataFiles files, std::span<const Column> declared);

// The matrix reads back exactly.
void WriteParquet(MatrixSource& matrix, const DataFile& file);
void WriteParquetTable(TableSource& table, const DataFile& file);

}  // namespace cuboid::formats
