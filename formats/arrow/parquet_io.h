#pragma once

#include "formats/arrow/plugin.h"

namespace cuboid::formats {

// The members of `ArrowPlugin`.
std::unique_ptr<ParquetReader> OpenParquet(int descriptor, int threads);
std::unique_ptr<ParquetWriter> CreateParquet(ByteSink& sink, std::vector<ParquetColumn> columns,
                                             int threads);

}  // namespace cuboid::formats
