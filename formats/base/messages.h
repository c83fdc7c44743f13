#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// "ratings.csv: <cause>" and "ratings.csv, line 7: <cause>".
Error FileError(const DataFile& file, std::string_view cause, std::string hint = {});
Error LineError(const DataFile& file, int64_t line, std::string_view cause, std::string hint = {});
Error LabelNotUtf8(const DataFile& file, int64_t line, std::string_view label);
// The same error, with the code that says a limit was reached.
Error LimitError(const Error& error);

void Warn(const DataFile& file, std::string_view text);
void WarnOfWindows1252(const DataFile& file);
// Warns if `matrix` has labels, which `format` cannot hold.
void WarnOfDroppedLabels(const DataFile& file, const MatrixHeader& matrix, std::string_view format);
// Warns if `matrix` is float32, which text does not record.
void WarnOfDroppedType(const DataFile& file, const MatrixHeader& matrix);

// "2×3 sparse float64, 4 stored cells".
std::string Described(const MatrixHeader& header);
// "read ratings.csv: <what> (<how>)".
void ReportRead(DataFiles files, std::string_view what, std::string_view how);

// Text from a file, made fit for a message: quoted, printable and short.
std::string Excerpt(std::string_view text);

}  // namespace cuboid::formats
