#pragma once

#include <string_view>

#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

struct FileFormat {
  std::string_view name;  // also its extension
  std::string_view title;
  OpenedMatrix (*read)(DataFiles);
  void (*write)(MatrixSource&, const DataFile&);
  // Null where a format holds only matrices.
  OpenedTable (*open_table)(DataFiles, std::span<const Column> declared) = nullptr;
  void (*write_table)(TableSource&, const DataFile&) = nullptr;
};

// By the option `format`, or else by the content, or else by the name. The files must agree.
const FileFormat& FormatToRead(DataFiles files);
// The same check, for one that follows a Parquet file.
void RequireParquet(const DataFile& file, const DataFile& first);
// By the option `format`, or else by the name.
const FileFormat& FormatToWrite(const DataFile& file);
// Likewise: whether it is to be a PNG file, which holds no cells.
bool NamesPicture(const DataFile& file);

}  // namespace cuboid::formats
