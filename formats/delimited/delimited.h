#pragma once

#include "core/data/batch.h"
#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

// Delimited text: a grid is a dense matrix, and triplets or pairs are a sparse one.
OpenedMatrix ReadDelimited(DataFiles files);
OpenedTable OpenDelimitedTable(DataFiles files, std::span<const Column> declared);

// The delimiter is a tab if the name or the option `format` says TSV, and else a comma, unless an
// option names another.
void WriteDelimited(MatrixSource& matrix, const DataFile& file);
void WriteDelimitedTable(TableSource& table, const DataFile& file);

}  // namespace cuboid::formats
