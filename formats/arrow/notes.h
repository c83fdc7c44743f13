#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "formats/arrow/plugin.h"

// The JSON in a Parquet file's footer. docs/files.md describes Cuboid's.
namespace cuboid::formats {

inline constexpr const char* kCuboidKey = "cuboid";
inline constexpr const char* kPandasKey = "pandas";

std::string EncodeNote(const MatrixNote& note, std::span<const ParquetColumn> columns,
                       int64_t rows);
// Nothing if it was written for other columns or rows: tools copy a footer along with what they
// have filtered.
std::optional<MatrixNote> DecodeNote(const std::string& json,
                                     std::span<const ParquetColumn> columns, int64_t rows);

std::string EncodePandasIndex(const ParquetColumn& index);
std::optional<std::string> DecodePandasIndex(const std::string& json);

}  // namespace cuboid::formats
