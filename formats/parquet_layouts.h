#pragma once

#include <optional>

#include "formats/opened.h"
#include "formats/parquet_file.h"

namespace cuboid::formats {

// `first` is the first of `files`, and `note` is its own, if that is to be followed.
OpenedMatrix ReadParquetGrid(ParquetFile& first, std::optional<MatrixNote> note, DataFiles files);
OpenedMatrix ReadParquetTriplets(ParquetFile& first, std::optional<MatrixNote> note,
                                 DataFiles files);

// For a note that contradicts the columns.
Error WrongNote(const DataFile& file);

}  // namespace cuboid::formats
