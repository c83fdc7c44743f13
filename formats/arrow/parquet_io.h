#pragma once

#include <arrow/io/type_fwd.h>

#include "formats/arrow/plugin.h"

namespace cuboid::formats {

// The members of `ArrowPlugin`.
std::unique_ptr<ParquetReader> OpenParquet(int descriptor, int threads, ParquetUse use);
std::unique_ptr<ParquetWriter> CreateParquet(ByteSink& sink, std::vector<ParquetColumn> columns,
                                             int threads);

std::unique_ptr<ParquetReader> OpenParquetIn(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file, int threads);

}  // namespace cuboid::formats
