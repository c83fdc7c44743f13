#pragma once

#include "formats/matrix_file.h"
#include "formats/opened_matrix.h"

namespace cuboid::formats {

// Delimited text: a grid is a dense matrix, and triplets or pairs are a sparse one.
OpenedMatrix ReadDelimited(const MatrixFile& file);
Table ReadDelimitedTable(const MatrixFile& file);

// They differ only in the delimiter that they use unless an option names another.
void WriteCsv(MatrixSource& matrix, const MatrixFile& file);
void WriteTsv(MatrixSource& matrix, const MatrixFile& file);
void WriteDelimitedTable(TableSource& table, const MatrixFile& file, const char* usual_delimiter);

}  // namespace cuboid::formats
